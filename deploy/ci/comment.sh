#!/usr/bin/env bash
# Posts a report on a pull request or a merge request, in place of the one that it posted before.
#
#   comment.sh github|gitlab REPORT
#
#   BERTH_TOKEN   a token that may comment
#   BERTH_NAME    tells this job's comment from those of other jobs, if there are any
#   PULL_REQUEST  its number, on GitHub. The forge sets the other variables.
set -euo pipefail

forge=$1
report=$2

call() {
  # On the command line, other processes could see the token.
  curl --silent --show-error --fail --max-time 60 --header 'Content-Type: application/json' \
    --header @<(printf 'Authorization: Bearer %s\n' "$BERTH_TOKEN") "$@"
}

# The verdict is in the job's status and its summary too, and a fork's token may not comment.
trap 'echo "The report could not be posted as a comment. Check that the token may write to the pull request." >&2; exit 0' ERR

case $forge in
github)
  list=$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues/$PULL_REQUEST/comments
  one=$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues/comments
  update=PATCH
  is_ours='.user.login == "github-actions[bot]"'
  ;;
gitlab)
  list=$CI_API_V4_URL/projects/$CI_MERGE_REQUEST_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes
  one=$list
  update=PUT
  user=$(call "$CI_API_V4_URL/user" | jq '.id | numbers')
  is_ours=".author.id == $user"
  ;;
*)
  echo "The first argument must be github or gitlab." >&2
  exit 2
  ;;
esac

name=$(printf %s "${BERTH_NAME:-}" | tr -c 'A-Za-z0-9.' ' ')
marker="$(head -n 1 "$report")<!-- $name -->"

id=
page=1
while [[ -z $id ]]; do
  comments=$(call "$list?per_page=100&page=$page")
  id=$(jq --arg marker "$marker" "first(.[] | select($is_ours and (.body | startswith(\$marker))) | .id)" <<<"$comments")
  if (($(jq length <<<"$comments") < 100)); then
    break
  fi
  page=$((page + 1))
done

{
  echo "$marker"
  if [[ -n $name ]]; then
    printf '\n`%s`\n\n' "$name"
  fi
  tail -n +2 "$report"
} | jq --raw-input --slurp '{body: .}' | if [[ -n $id ]]; then
  call --request $update --data-binary @- "$one/$id"
else
  call --data-binary @- "$list"
fi >/dev/null
