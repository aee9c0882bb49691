# Reviews every pull request. Copy to .github/workflows/, and add the secret ANTHROPIC_API_KEY.
name: nightcrew review

on:
  pull_request:
    types: [opened, reopened, synchronize, ready_for_review]

permissions:
  contents: read
  pull-requests: write
  statuses: write

# A new push ends the review of the one before.
concurrency:
  group: nightcrew-review-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  review:
    if: ${{ !github.event.pull_request.draft }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      # Install the project's toolchains here.
      - uses: OWNER/nightcrew@v0
        with:
          budget: 5
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
