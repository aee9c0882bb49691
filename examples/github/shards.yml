# Spreads one mission over four machines: one job plans, four work, and the last integrates, verifies, reviews and
# opens the pull request. A shard that is lost costs only its own tasks. Set it up as schedule.yml says.
# The next run continues a paused mission. `/nightcrew resume` needs comment.yml, and goes on in that one job.
name: nightcrew on many machines

on:
  schedule:
    - cron: "17 2 * * 1"
  workflow_dispatch:

permissions: {}

concurrency: nightcrew-shards

env:
  NIGHTCREW_GOAL: Give every package type annotations, one task to a package.

jobs:
  plan:
    runs-on: ubuntu-latest
    permissions:
      contents: write
      pull-requests: write
      statuses: write
    outputs:
      # `requested` if there is a plan to share out. This job has itself published any other outcome.
      reason: ${{ steps.nightcrew.outputs.reason }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: OWNER/nightcrew@v0
        id: nightcrew
        with:
          args: --stop-after plan
          # For all the jobs together. The others take it from the plan.
          budget: 40
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
      - uses: actions/upload-artifact@v7
        if: steps.nightcrew.outputs.reason == 'requested'
        with:
          name: nightcrew-plan
          path: ${{ steps.nightcrew.outputs.out }}

  work:
    needs: plan
    if: needs.plan.outputs.reason == 'requested'
    runs-on: ubuntu-latest
    permissions:
      contents: write
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          name: nightcrew-plan
          path: ${{ runner.temp }}/plan
      - uses: OWNER/nightcrew@v0
        id: nightcrew
        # The last job does what a shard leaves undone.
        continue-on-error: true
        with:
          command: work
          args: --from ${{ runner.temp }}/plan --shard ${{ matrix.shard }}/4
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: nightcrew-${{ matrix.shard }}
          path: ${{ steps.nightcrew.outputs.out }}
          if-no-files-found: ignore

  finish:
    needs: [plan, work]
    if: ${{ !cancelled() && needs.plan.outputs.reason == 'requested' }}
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
          name: nightcrew-plan
          path: ${{ runner.temp }}/jobs/nightcrew-plan
      - uses: actions/download-artifact@v8
        with:
          pattern: nightcrew-*
          path: ${{ runner.temp }}/jobs
      - uses: OWNER/nightcrew@v0
        id: nightcrew
        # The last step decides.
        continue-on-error: true
        with:
          command: resume
          args: >-
            --from ${{ runner.temp }}/jobs/nightcrew-plan
            ${{ runner.temp }}/jobs/nightcrew-1 ${{ runner.temp }}/jobs/nightcrew-2
            ${{ runner.temp }}/jobs/nightcrew-3 ${{ runner.temp }}/jobs/nightcrew-4
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
      # A result with problems, or a pause, is published too.
      - uses: OWNER/nightcrew@v0
        if: ${{ !cancelled() }}
        with:
          command: publish
          args: ${{ steps.nightcrew.outputs.out }}
      - name: Fail on problems and errors, but not on a pause
        if: steps.nightcrew.outcome == 'failure'
        run: jq --exit-status '.state == "paused" and .reason != "outage"' "$OUT/result.json"
        env:
          OUT: ${{ steps.nightcrew.outputs.out }}
