#!/usr/bin/env bash
# Prints a comment that says what the checked-out commit changes, and exits as berth diff does.
#
#   BERTH_BASE     the commit or branch that the change is to be merged into
#   BERTH_ARGS     the flags of berth diff
#   BERTH_PREPARE  a command to run in both checkouts first, if any
#   BERTH          the program, if it is not on PATH
set -euo pipefail

scratch=$(mktemp -d)

finish() {
  local status=$?
  if [[ -s $scratch/report ]]; then
    cat "$scratch/report"
  else
    # Otherwise the comment on an earlier commit would stay, and it may be green.
    printf '<!-- berth:diff -->\n### ? berth could not answer. The log of the job says why.\n'
    status=2
  fi
  if [[ -d $scratch/before ]]; then
    git worktree remove --force "$scratch/before"
  fi
  rm -rf "$scratch"
  exit $status
}
trap finish EXIT

if ! before=$(git merge-base --end-of-options "${BERTH_BASE:?give the commit that the change is to be merged into}" HEAD); then
  echo "This clone lacks the history of $BERTH_BASE. Check out with fetch-depth: 0 on GitHub, or GIT_DEPTH: 0 on GitLab." >&2
  exit
fi
git worktree add --quiet --detach "$scratch/before" "$before"
base_root=$scratch/before/$(git rev-parse --show-prefix)
mkdir -p "$base_root"

if [[ -n ${BERTH_PREPARE:-} ]]; then
  bash -ec "$BERTH_PREPARE" >&2
  # What it prepares may be new with the change. If the base does need it, berth says what is missing.
  (cd "$base_root" && bash -ec "$BERTH_PREPARE" >&2) || echo "That failed in the checkout from before the change." >&2
fi

# xargs splits words as a shell does, and expands nothing.
words=$(xargs printf '%s\n' <<<"${BERTH_ARGS:?give the flags of berth diff}")
args=()
while IFS= read -r word; do
  args+=("$word")
done <<<"$words"

"${BERTH:-berth}" diff "${args[@]}" --base-root "$base_root" -o markdown >"$scratch/report"
