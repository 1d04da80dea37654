# Copy this job into .gitlab-ci.yml, and diff.sh and comment.sh into ci/. The image needs berth, bash, git, curl and jq,
# and helm if there are charts. BERTH_TOKEN is a masked variable: a project access token with the api scope and the Reporter role.
berth:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
    BERTH_ARGS: -c cluster.json -f deploy/
  script:
    # In a merged results pipeline, the checkout holds the target branch's latest commit too.
    - export BERTH_BASE=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}
    - env -u BERTH_TOKEN bash ci/diff.sh >berth.md
  after_script:
    - bash ci/comment.sh gitlab berth.md
  artifacts:
    when: always
    expose_as: berth
    paths: [berth.md]
