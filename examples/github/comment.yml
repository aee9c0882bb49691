# Lets people with write access command nightcrew: a comment `/nightcrew GOAL` (or review, resume, cancel), or the
# label `nightcrew` on an issue. Copy to .github/workflows/, add the secret ANTHROPIC_API_KEY, and turn on
# "Allow GitHub Actions to create and approve pull requests" under Settings > Actions > General.
name: nightcrew commands

on: # zizmor: ignore[dangerous-triggers] Only the default branch is checked out.
  issue_comment:
    types: [created]
  issues:
    types: [labeled]

permissions: {}

# There is no concurrency group: `/nightcrew cancel` would wait behind the job that it is to stop.
jobs:
  command:
    # This only saves starting a runner. nightcrew checks the command and who gave it.
    if: contains(github.event.comment.body, '/nightcrew') || github.event.label.name == 'nightcrew'
    runs-on: ubuntu-latest
    permissions:
      contents: write
      issues: write
      pull-requests: write
      statuses: write
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      # Install the project's toolchains here.
      - uses: OWNER/nightcrew@v0
        id: nightcrew
        with:
          budget: 20
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
      # The report, the patch and the bundle that a paused mission can be resumed from.
      - uses: actions/upload-artifact@v7
        if: always() && steps.nightcrew.outputs.state != ''
        with:
          name: nightcrew
          path: ${{ steps.nightcrew.outputs.out }}
