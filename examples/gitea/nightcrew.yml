# Reviews pull requests, takes commands, and revises and repairs its own, on Gitea or Forgejo. Copy to .gitea/workflows/
# or .forgejo/workflows/, and add two secrets: ANTHROPIC_API_KEY, and NIGHTCREW_FORGE_TOKEN, a token with the scopes
# write:repository, write:issue and read:user. Its account needs write access to the repository.
name: nightcrew

on: # zizmor: ignore[dangerous-triggers] A job with secrets never checks out a fork.
  pull_request:
    types: [opened, reopened, synchronize]
  # The label `nightcrew` asks for a review. Only this event has your secrets for a fork; a comment there has none.
  pull_request_target:
    types: [labeled]
  issue_comment:
    types: [created]
  issues:
    types: [labeled]
  pull_request_review:
    types: [submitted]
  # Gitea has this event since 1.25.
  workflow_run:
    # The workflows whose failure on one of nightcrew's pull requests is repaired.
    workflows: ["CI"]
    types: [completed]

permissions:
  contents: read

jobs:
  nightcrew:
    runs-on: ubuntu-latest
    container:
      # It has git and Node.js. For other tools, copy /usr/local/bin/nightcrew from it into your own image.
      image: ghcr.io/OWNER/nightcrew:0 # zizmor: ignore[unpinned-images]
      # The runner makes the workspace as root.
      options: --user root
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      # Install the project's toolchains here.
      - run: exec nightcrew ci --budget 20
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          NIGHTCREW_FORGE_TOKEN: ${{ secrets.NIGHTCREW_FORGE_TOKEN }}
