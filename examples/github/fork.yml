# Reviews a fork's pull request when a maintainer adds the label `nightcrew`. Copy to .github/workflows/, and add
# the secret ANTHROPIC_API_KEY.
#
# This job has your secrets, so it must never check out the fork. nightcrew fetches the head itself, takes its
# settings from the base, and runs the fork's code only in the sandbox, with the network off after setup.
name: nightcrew fork review

on: # zizmor: ignore[dangerous-triggers]
  pull_request_target:
    # Add `synchronize` to review every later push too, for as long as the label stays.
    types: [labeled]

permissions: {}

jobs:
  review:
    if: contains(github.event.pull_request.labels.*.name, 'nightcrew')
    runs-on: ubuntu-latest
    concurrency: nightcrew-fork-${{ github.event.pull_request.number }}
    permissions:
      contents: read
      pull-requests: write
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
