# Reviews a project whose tests need PostgreSQL and whose packages come from a private index. Copy to
# .github/workflows/, and add the secrets ANTHROPIC_API_KEY and PRIVATE_INDEX_URL.
name: nightcrew review with services

on:
  pull_request:

permissions:
  contents: read
  pull-requests: write
  statuses: write

jobs:
  review:
    runs-on: ubuntu-latest
    services:
      postgres:
        image: postgres:17 # zizmor: ignore[unpinned-images]
        env:
          POSTGRES_HOST_AUTH_METHOD: trust
        ports: ["5432:5432"]
        options: --health-cmd pg_isready --health-interval 5s --health-retries 10
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: OWNER/nightcrew@v0
        with:
          budget: 5
          # Every command sees these, and so does every agent.
          pass-env: DATABASE_URL
          # The network is off for a fork's code, which still reaches this port.
          allow-hosts: localhost:5432
          # Only setup sees these, and never for a fork.
          setup-env: PIP_EXTRA_INDEX_URL
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          DATABASE_URL: postgresql://postgres@localhost:5432/postgres
          PIP_EXTRA_INDEX_URL: ${{ secrets.PRIVATE_INDEX_URL }}
