# Spreads one mission over four machines, in any pipeline that has NIGHTCREW_GOAL, NIGHTCREW_MISSION or
# NIGHTCREW_RESUME: one job plans, four work, and the last integrates, verifies, reviews and opens the merge request.
# A shard that is lost costs only its own tasks. Set it up as nightcrew.yml says.

.nightcrew:
  image: ghcr.io/OWNER/nightcrew:0
  timeout: 2h
  rules:
    - if: $NIGHTCREW_GOAL || $NIGHTCREW_MISSION || $NIGHTCREW_RESUME
  artifacts:
    when: always
    paths: [nightcrew-out/]

.nightcrew-planned:
  extends: .nightcrew
  before_script:
    # Without a plan to share out, the first job has said why and there is nothing to do.
    - |
      grep -Eqs '"reason": *"requested"' nightcrew-out/plan/result.json || exit 0

nightcrew-plan:
  extends: .nightcrew
  variables:
    # For all the jobs together. The others take it from the plan.
    NIGHTCREW_BUDGET: "40"
  script:
    - nightcrew ci --stop-after plan --out nightcrew-out/plan

nightcrew-work:
  extends: .nightcrew-planned
  needs: [nightcrew-plan]
  parallel: 4
  allow_failure: true
  script:
    - nightcrew work --from nightcrew-out/plan --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL" --out "nightcrew-out/$CI_NODE_INDEX"

nightcrew-finish:
  extends: .nightcrew-planned
  needs: [nightcrew-plan, nightcrew-work]
  # A pause only warns.
  allow_failure:
    exit_codes: 3
  script:
    # A result with problems, or a pause, is published too.
    - status=0; nightcrew resume --from nightcrew-out/* --out nightcrew-out/result || status=$?
    - nightcrew publish nightcrew-out/result
    - exit "$status"
  artifacts:
    reports:
      junit: nightcrew-out/result/junit.xml
