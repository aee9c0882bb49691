# Keeps the write token away from the agents: one job works with a token that only reads, and another, which
# runs none of the repository's code and has no model key, pushes and posts. Set it up as schedule.yml says.
# The next run continues a paused mission. `/nightcrew resume` needs comment.yml, whose one job has the write token.
name: nightcrew in two jobs

on:
  schedule:
    - cron: "17 2 * * 1"
  workflow_dispatch:

permissions: {}

concurrency: nightcrew-split

# Both jobs need it: `publish` names the branch after the goal, and believes no name in the folder.
env:
  NIGHTCREW_GOAL: Add tests for the least tested module. Change no other code.

jobs:
  work:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: read
    outputs:
      state: ${{ steps.nightcrew.outputs.state }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      # Install the project's toolchains here.
      - uses: OWNER/nightcrew@v0
        id: nightcrew
        with:
          args: --no-publish
          budget: 20
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
      # The report, the patch and the bundle that a paused mission can be resumed from.
      - uses: actions/upload-artifact@v7
        if: always() && steps.nightcrew.outputs.state != ''
        with:
          name: nightcrew
          path: ${{ steps.nightcrew.outputs.out }}

  publish:
    needs: work
    if: always() && needs.work.outputs.state != ''
    runs-on: ubuntu-latest
    permissions:
      contents: write
      pull-requests: write
      statuses: write
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          name: nightcrew
          path: ${{ runner.temp }}/result
      - uses: OWNER/nightcrew@v0
        with:
          command: publish
          args: ${{ runner.temp }}/result
