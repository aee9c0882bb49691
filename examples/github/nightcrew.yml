# Reviews pull requests, takes `/nightcrew` commands, and revises and repairs the pull requests that nightcrew opens.
# Copy to .github/workflows/, add the secret ANTHROPIC_API_KEY, and turn on "Allow GitHub Actions to create and
# approve pull requests" under Settings > Actions > General.
#
# GitHub starts no CI for what a job's own token pushes. To have yours run on nightcrew's pull requests, install an App
# and add the variable NIGHTCREW_APP_ID and the secret NIGHTCREW_APP_KEY.
name: nightcrew

on: # zizmor: ignore[dangerous-triggers] No job with secrets checks out a fork.
  pull_request:
    types: [opened, reopened, synchronize, ready_for_review]
  merge_group:
  issue_comment:
    types: [created]
  issues:
    types: [labeled]
  pull_request_review:
    types: [submitted]
  workflow_run:
    # The workflows whose failure on one of nightcrew's pull requests is repaired.
    workflows: ["CI"]
    types: [completed]

permissions: {}

jobs:
  review:
    if: github.event_name == 'merge_group' || github.event_name == 'pull_request' && !github.event.pull_request.draft
    runs-on: ubuntu-latest
    # A new push ends the review of the one before.
    concurrency:
      group: nightcrew-review-${{ github.ref }}
      cancel-in-progress: true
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

  # There is no concurrency group: `/nightcrew cancel` would wait behind the job that it is to stop.
  work:
    # This only saves starting a runner. nightcrew checks what is asked and who asked.
    if: >-
      contains(github.event.comment.body, '/nightcrew') || contains(github.event.review.body, '/nightcrew')
      || github.event.label.name == 'nightcrew' || github.event.review.state == 'changes_requested'
      || github.event.workflow_run.conclusion == 'failure'
    runs-on: ubuntu-latest
    permissions:
      actions: read
      checks: read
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
          app-id: ${{ vars.NIGHTCREW_APP_ID }}
          app-key: ${{ secrets.NIGHTCREW_APP_KEY }}
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
      # The report, the patch and the bundle that a paused mission can be resumed from.
      - uses: actions/upload-artifact@v7
        if: always() && steps.nightcrew.outputs.state != ''
        with:
          name: nightcrew
          path: ${{ steps.nightcrew.outputs.out }}
