# Reviews merge requests, revises and repairs nightcrew's own, and runs a mission in any pipeline that is given the
# input `goal`, `mission` or `resume`: set one on a schedule, or under Build > Pipelines > New pipeline.
#
# Copy to .gitlab-ci.yml, or include it there. Add two masked variables, not protected, so that merge requests get
# them: ANTHROPIC_API_KEY, and GITLAB_TOKEN, an access token with the Developer role and the `api` scope.
# GitLab asks only for the inputs of .gitlab-ci.yml itself, so a file that includes this one declares and passes them.
spec:
  inputs:
    goal:
      description: What a mission is to do
      default: ""
    mission:
      description: A mission file
      default: ""
    resume:
      description: The name of a paused mission to continue
      default: ""
    message:
      description: The answer to that mission's question
      default: ""
    budget:
      description: The most that a mission may spend, in dollars
      default: "20"
    task-budget:
      description: The most that one task may spend
      default: ""
    stage:
      description: A stage that the pipeline has
      default: test
---
# Without these rules the project's own jobs would stay out of merge request pipelines. "Pipelines must succeed"
# checks only those, so failing tests could be merged.
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH && $CI_OPEN_MERGE_REQUESTS
      when: never
    - when: always

.nightcrew:
  stage: $[[ inputs.stage ]]
  # It has git and Node.js. For other tools, copy /usr/local/bin/nightcrew from it into your own image.
  image: ghcr.io/OWNER/nightcrew:0
  # nightcrew pauses just inside this, and the next run goes on from there.
  timeout: 2h
  variables:
    NIGHTCREW_BUDGET: "$[[ inputs.budget ]]"
  before_script: []
  script:
    - nightcrew ci --out nightcrew-out
  artifacts:
    when: always
    paths: [nightcrew-out/]
    reports:
      junit: nightcrew-out/junit.xml
      codequality: nightcrew-out/codequality.json

nightcrew-review:
  extends: .nightcrew
  needs: []
  interruptible: true
  variables:
    NIGHTCREW_BUDGET: "5"
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"

# Code Quality shows a merge request's findings only if its base has a report too.
nightcrew-base-report:
  extends: .nightcrew
  needs: []
  variables:
    GIT_STRATEGY: none
  script:
    - mkdir -p nightcrew-out && echo '[]' >nightcrew-out/codequality.json
  artifacts:
    expire_in: never
  rules:
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH

# Run it from the merge request's pipeline to have the unresolved threads dealt with.
nightcrew-revise:
  extends: .nightcrew
  needs: []
  variables:
    NIGHTCREW_FOLLOW_UP: revise
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      when: manual
      allow_failure: true

nightcrew-repair:
  extends: .nightcrew
  stage: .post
  variables:
    NIGHTCREW_FOLLOW_UP: repair
  rules:
    - if: $CI_MERGE_REQUEST_SOURCE_BRANCH_NAME =~ /^nightcrew/
      when: on_failure

nightcrew-mission:
  extends: .nightcrew
  needs: []
  variables:
    NIGHTCREW_GOAL: "$[[ inputs.goal ]]"
    NIGHTCREW_MISSION: "$[[ inputs.mission ]]"
    NIGHTCREW_RESUME: "$[[ inputs.resume ]]"
    NIGHTCREW_TASK_BUDGET: "$[[ inputs.task-budget ]]"
    NIGHTCREW_MESSAGE: "$[[ inputs.message ]]"
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      when: never
    - if: $NIGHTCREW_GOAL || $NIGHTCREW_MISSION || $NIGHTCREW_RESUME
