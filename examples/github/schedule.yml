# Runs a mission every week and keeps one pull request for it. Copy to .github/workflows/, add the secret
# ANTHROPIC_API_KEY, and turn on "Allow GitHub Actions to create and approve pull requests" under
# Settings > Actions > General.
# The next run continues a paused mission. To do that with `/nightcrew resume`, add comment.yml too.
name: nightcrew refactor

on:
  schedule:
    - cron: "17 2 * * 1"
  workflow_dispatch:

permissions: {}

concurrency: nightcrew-refactor

jobs:
  refactor:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    permissions:
      contents: write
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
          # Or a file, such as `mission: .nightcrew/missions/dead-code.yml`.
          goal: Find the largest piece of duplicated logic and give it one home. Keep the behaviour as it is.
          budget: 20
          # Inside timeout-minutes, which GitHub does not tell a job. The next run goes on from there.
          deadline: 110m
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
      # The report, the patch and the bundle that a paused mission can be resumed from.
      - uses: actions/upload-artifact@v7
        if: always() && steps.nightcrew.outputs.state != ''
        with:
          name: nightcrew
          path: ${{ steps.nightcrew.outputs.out }}
