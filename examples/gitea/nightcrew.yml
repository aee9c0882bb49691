# Reviews pull requests and takes commands from comments and labels, on Gitea or Forgejo. Copy to .gitea/workflows/
# or .forgejo/workflows/, and add two secrets: ANTHROPIC_API_KEY, and NIGHTCREW_FORGE_TOKEN, a token with the scopes
# write:repository, write:issue and read:user. Its account must be an admin of the repository, because only an
# admin may ask whether a commenter has write access.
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
