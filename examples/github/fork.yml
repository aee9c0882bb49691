# Reviews a fork's pull request when a maintainer comments `/nightcrew review`. Copy to .github/workflows/, and add
# the secret ANTHROPIC_API_KEY. nightcrew.yml and comment.yml do this too, so use it only without them.
#
# This job has your secrets, so it must never check out the fork. nightcrew fetches the head itself, takes its
# settings from the base, and runs the fork's code only in the sandbox, with the network off after setup.
name: nightcrew fork review

# GitHub blocks `pull_request_target` in public repositories, unless an administrator allows it.
on: # zizmor: ignore[dangerous-triggers]
  issue_comment:
    types: [created]

permissions: {}

jobs:
  review:
    if: github.event.issue.pull_request && startsWith(github.event.comment.body, '/nightcrew review')
    runs-on: ubuntu-latest
    concurrency: nightcrew-fork-${{ github.event.issue.number }}
    permissions:
      contents: read
      pull-requests: write
      statuses: write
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
