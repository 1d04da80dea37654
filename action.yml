name: berth diff
description: Say whether a pull request's change will run on your cluster, and comment on it
inputs:
  args:
    description: The flags of berth diff, such as "-c cluster.json -f deploy/". Quote a word that holds a space
    required: true
  prepare:
    description: A command to run in the checkout before the change and in the one after it, such as "helm dependency build chart"
  name:
    description: Tells this job's comment from those of other jobs, such as "production"
  comment:
    description: Whether to comment on the pull request
    default: "true"
  binary:
    description: A berth that is installed already. By default the action builds its own
  base:
    description: The commit that the change is to be merged into
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
  working-directory:
    description: Where the paths in args start
    default: .
outputs:
  report:
    description: The path of the report, in Markdown
    value: ${{ steps.diff.outputs.report }}
runs:
  using: composite
  steps:
    - if: inputs.binary == ''
      uses: actions/setup-go@v6
      with:
        go-version: stable
        cache: false
    - if: inputs.binary == ''
      shell: bash
      run: go build -C "$GITHUB_ACTION_PATH" -o "$RUNNER_TEMP/berth" ./cmd/berth
    # Inputs reach the scripts as variables, so that the shell never reads one as code.
    - id: diff
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        BERTH: ${{ inputs.binary }}
        BERTH_ARGS: ${{ inputs.args }}
        BERTH_BASE: ${{ inputs.base }}
        BERTH_PREPARE: ${{ inputs.prepare }}
      run: |
        report=$(mktemp "$RUNNER_TEMP/berth-diff.XXXXXX")
        echo "report=$report" >>"$GITHUB_OUTPUT"
        status=0
        BERTH=${BERTH:-$RUNNER_TEMP/berth} bash "$GITHUB_ACTION_PATH/deploy/ci/diff.sh" >"$report" || status=$?
        cat "$report" >>"$GITHUB_STEP_SUMMARY"
        exit $status
    # Only this step has the token. The one above renders what the pull request wrote.
    - if: ${{ !cancelled() && steps.diff.outputs.report && inputs.comment == 'true' && github.event.pull_request }}
      shell: bash
      env:
        BERTH_NAME: ${{ inputs.name }}
        BERTH_TOKEN: ${{ github.token }}
        BERTH_REPORT: ${{ steps.diff.outputs.report }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
      run: bash "$GITHUB_ACTION_PATH/deploy/ci/comment.sh" github "$BERTH_REPORT"
