package note

// The notes of the pages that `schedule` and `up` serve.
var (
	Stale = define(Kind{
		ID: "stale", Effect: Gap,
		When: "A live page has lost contact with the API server or the Docker Engine, and shows what berth last knew.",
	})
	NotWatched = define(Kind{
		ID: "not-watched", Effect: Assumption,
		When: "`berth schedule` cannot watch events, DaemonSets or Jobs, and assumes that they report no failure.",
	})
	NotReady = define(Kind{
		ID: "not-ready", Effect: Gap,
		When:    "A replica of `berth up` is starting, restarting or failing its readiness probe.",
		Assumed: "it becomes ready",
	})
	EditNotFollowed = define(Kind{
		ID: "edit-not-followed", Effect: Gap,
		When: "The files of `berth up` have changed and cannot be used, so the page is about their last good version.",
	})
)
