name: nightcrew
description: Review pull requests and carry out missions with a team of coding agents, unattended
branding:
  icon: moon
  color: purple

inputs:
  goal:
    description: What a schedule, a manual run or a push is to do
  mission:
    description: A mission file in the repository
  out:
    description: The folder for the result files; by default one under the runner's temporary folder
  fail-on:
    description: "When the step fails: problems, unfinished, not-green or never"
  command:
    description: Another command than ci, such as publish
  args:
    description: More arguments, split at white space unless quoted; no shell expands them
  token:
    description: The token that pushes and posts, if not the job's own
  app-id:
    description: The id of a GitHub App that pushes and posts instead; nightcrew renews its token
  app-key:
    description: That App's private key
  signing-key:
    description: An SSH private key that signs the commits
  binary:
    description: A nightcrew that is already on the runner
  user-namespaces:
    description: Whether to allow user namespaces on a GitHub-hosted runner, for the full sandbox; on by default
  # The settings. None has a default here, so that nightcrew.yml applies unless an input is given.
  model:
    description: The model; by default chosen by which provider's key is set
  models:
    description: "A model by role, such as {reviewer: PROVIDER/NAME}"
  fallback:
    description: Models to go on with, in order, when one stays overloaded or unavailable
  effort:
    description: "Reasoning effort: none, minimal, low, medium, high, xhigh or max"
  price:
    description: US dollars per million tokens, or a map of those by model; wins over the built-in table
  team:
    description: "When the lead hands work to a team: auto, always or off"
  parallel:
    description: How many agents work at once, 1 to 8
  team-threshold:
    description: How many tasks must be able to run at once for a team to form, 1 to 20
  attempts:
    description: Attempts per task, and rounds of fixing red tests, 1 to 5
  task-budget:
    description: The most that one task may cost over all attempts and resumes; 0 is no limit
  budget:
    description: The most that the mission may cost over all resumes; 0 is no limit
  deadline:
    description: Pause within this time, such as 50m
  memory-limit:
    description: The most memory that a command may use with its children, such as 200M or 4G
  setup:
    description: The shell command that prepares a worktree, or off; by default detected
  test:
    description: The shell command that runs the tests, or off; by default detected
  checks:
    description: Linters and type checkers that must pass, as commands by name, or off; by default detected
  junit:
    description: The JUnit files that the tests write; by default detected
  gate:
    description: "What the tests must show: green, or no-new-failures for a suite that is already red"
  mutants:
    description: How many small faults the new tests are tried against at most, up to 100; 0 is off
  review:
    description: Whether a reviewer must approve the change
  measure:
    description: Commands by name, whose figures go to the reviewer
  hooks:
    description: "Hooks by name, each {event, match, run, timeout} or off; six guards are built in"
  library:
    description: "Whose skills, prompts and hooks are used: builtin, custom or both"
  checkpoints:
    description: Whether ci pushes checkpoints
  commits:
    description: "How the result is committed: squash for one commit, or keep for one for each task"
  author:
    description: Who the commits are from, as Name <address>; by default nightcrew
  sign-off:
    description: Whether commits end in a Signed-off-by line for their author
  signed-commits:
    description: Whether ci has GitHub sign the commits when NIGHTCREW_SIGNING_KEY is not set
  branch-prefix:
    description: What the name of a result's branch starts with
  labels:
    description: Labels for the pull requests that ci opens
  reviewers:
    description: Accounts, or teams as ORG/TEAM, that are asked to review those pull requests
  keep:
    description: How long ended missions are kept
  base-url:
    description: The model's endpoint
  plugins:
    description: Plugin folders
  trust:
    description: Whether the repository's memory counts as confirmed
  pass-env:
    description: Variables that every command, and so every agent, sees
  setup-env:
    description: Variables that setup alone sees, and never for a fork's pull request
  allow-read:
    description: More paths that commands may read
  allow-write:
    description: More paths that commands may write
  sandbox:
    description: Whether commands run in the sandbox
  network:
    description: Whether commands other than setup reach the network
  allow-hosts:
    description: "What commands still reach when the network is off, each as HOST, *.DOMAIN or HOST:PORT"

outputs:
  state:
    description: finished, with-problems, paused or cancelled; empty if the event asked for nothing
    value: ${{ steps.run.outputs.state }}
  reason:
    description: Why it paused or has problems, as in result.json; requested after --stop-after plan
    value: ${{ steps.run.outputs.reason }}
  cause:
    description: What kept the project from being set up or tested, as in result.json
    value: ${{ steps.run.outputs.cause }}
  cost-usd:
    description: What the mission has cost over all its jobs
    value: ${{ steps.run.outputs.cost-usd }}
  branch:
    description: The branch that was pushed
    value: ${{ steps.run.outputs.branch }}
  pull-request:
    description: The number of the pull request that was opened, updated or reviewed
    value: ${{ steps.run.outputs.pull-request }}
  out:
    description: The folder with the result files
    value: ${{ steps.run.outputs.out }}

runs:
  using: composite
  steps:
    - id: release
      if: inputs.binary == ''
      shell: bash
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
      run: bash "$GITHUB_ACTION_PATH/.github/action/install.sh" download

    - id: cache
      if: steps.release.outputs.missing == 'true'
      uses: actions/cache/restore@v6
      with:
        path: ${{ steps.release.outputs.binary }}
        key: ${{ steps.release.outputs.key }}

    - if: steps.release.outputs.missing == 'true' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/.github/action/install.sh" build

    # Saved now, before any of the repository's code has run.
    - if: steps.release.outputs.missing == 'true' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v6
      with:
        path: ${{ steps.release.outputs.binary }}
        key: ${{ steps.release.outputs.key }}

    - shell: bash
      env:
        USER_NAMESPACES: ${{ inputs.user-namespaces }}
      run: bash "$GITHUB_ACTION_PATH/.github/action/namespaces.sh"

    - id: run
      shell: bash
      # Inputs reach the script as variables and never as text in it, so that none of them can run as shell.
      env:
        ACTION_BINARY: ${{ inputs.binary || steps.release.outputs.binary }}
        ACTION_COMMAND: ${{ inputs.command }}
        ACTION_ARGS: ${{ inputs.args }}
        ACTION_JOB_TOKEN: ${{ github.token }}
        GIVEN_FORGE_TOKEN: ${{ inputs.token }}
        GIVEN_APP_ID: ${{ inputs.app-id }}
        GIVEN_APP_KEY: ${{ inputs.app-key }}
        GIVEN_SIGNING_KEY: ${{ inputs.signing-key }}
        GIVEN_GOAL: ${{ inputs.goal }}
        GIVEN_MISSION: ${{ inputs.mission }}
        GIVEN_OUT: ${{ inputs.out }}
        GIVEN_FAIL_ON: ${{ inputs.fail-on }}
        GIVEN_MODEL: ${{ inputs.model }}
        GIVEN_MODELS: ${{ inputs.models }}
        GIVEN_FALLBACK: ${{ inputs.fallback }}
        GIVEN_EFFORT: ${{ inputs.effort }}
        GIVEN_PRICE: ${{ inputs.price }}
        GIVEN_TEAM: ${{ inputs.team }}
        GIVEN_PARALLEL: ${{ inputs.parallel }}
        GIVEN_TEAM_THRESHOLD: ${{ inputs.team-threshold }}
        GIVEN_ATTEMPTS: ${{ inputs.attempts }}
        GIVEN_TASK_BUDGET: ${{ inputs.task-budget }}
        GIVEN_BUDGET: ${{ inputs.budget }}
        GIVEN_DEADLINE: ${{ inputs.deadline }}
        GIVEN_MEMORY_LIMIT: ${{ inputs.memory-limit }}
        GIVEN_SETUP: ${{ inputs.setup }}
        GIVEN_TEST: ${{ inputs.test }}
        GIVEN_CHECKS: ${{ inputs.checks }}
        GIVEN_JUNIT: ${{ inputs.junit }}
        GIVEN_GATE: ${{ inputs.gate }}
        GIVEN_MUTANTS: ${{ inputs.mutants }}
        GIVEN_REVIEW: ${{ inputs.review }}
        GIVEN_MEASURE: ${{ inputs.measure }}
        GIVEN_HOOKS: ${{ inputs.hooks }}
        GIVEN_LIBRARY: ${{ inputs.library }}
        GIVEN_CHECKPOINTS: ${{ inputs.checkpoints }}
        GIVEN_COMMITS: ${{ inputs.commits }}
        GIVEN_AUTHOR: ${{ inputs.author }}
        GIVEN_SIGN_OFF: ${{ inputs.sign-off }}
        GIVEN_SIGNED_COMMITS: ${{ inputs.signed-commits }}
        GIVEN_BRANCH_PREFIX: ${{ inputs.branch-prefix }}
        GIVEN_LABELS: ${{ inputs.labels }}
        GIVEN_REVIEWERS: ${{ inputs.reviewers }}
        GIVEN_KEEP: ${{ inputs.keep }}
        GIVEN_BASE_URL: ${{ inputs.base-url }}
        GIVEN_PLUGINS: ${{ inputs.plugins }}
        GIVEN_TRUST: ${{ inputs.trust }}
        GIVEN_PASS_ENV: ${{ inputs.pass-env }}
        GIVEN_SETUP_ENV: ${{ inputs.setup-env }}
        GIVEN_ALLOW_READ: ${{ inputs.allow-read }}
        GIVEN_ALLOW_WRITE: ${{ inputs.allow-write }}
        GIVEN_SANDBOX: ${{ inputs.sandbox }}
        GIVEN_NETWORK: ${{ inputs.network }}
        GIVEN_ALLOW_HOSTS: ${{ inputs.allow-hosts }}
      # A cancelled job signals only the step's own process.
      run: exec bash "$GITHUB_ACTION_PATH/.github/action/run.sh"
