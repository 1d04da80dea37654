package note

// The notes that come of rendering a chart away from the cluster.
var (
	ReleaseAssumed = define(Kind{
		ID: "release-assumed", Effect: Assumption,
		When: "No `--release` was given, and the namespace has one release of the chart. The chart is taken to upgrade it.",
	})
	ReleaseElsewhere = define(Kind{
		ID: "release-elsewhere", Effect: Gap,
		When:    "No `--release` was given, and the cluster has releases of the chart only in other namespaces.",
		Assumed: "it is meant to be a new release",
	})
	LookupEmpty = define(Kind{
		ID: "lookup-empty", Effect: Assumption,
		When: "A chart calls `lookup`. Helm is given no cluster, so it finds nothing.",
	})
	RenderedAsInstall = define(Kind{
		ID: "rendered-as-install", Effect: Assumption,
		When: "A chart that calls `lookup` fails as an upgrade, as if it had lost its password. It is rendered as a first install.",
	})
	UpgradeNotRendered = define(Kind{
		ID: "upgrade-not-rendered", Effect: Gap,
		When:    "A chart can be rendered only as a first install, and a workload's template asks whether the deploy is an upgrade.",
		Assumed: "an upgrade has the workloads of a first install",
	})
	APIsAssumed = define(Kind{
		ID: "apis-assumed", Effect: Assumption,
		When: "A chart asks which APIs the cluster has, and no live read or snapshot lists them.",
	})
	SchemaSkipped = define(Kind{
		ID: "schema-skipped", Effect: Assumption,
		When: "A chart's schema refers to another document, which berth does not fetch. The values are not checked against any schema.",
	})
	VaryingUnchanged = define(Kind{
		ID: "varying-unchanged", Effect: Assumption,
		When: "A rendered workload matches the cluster's but for values that differ on every render. It is taken to be unchanged.",
	})
	VaryingMayRollOut = define(Kind{
		ID: "varying-may-roll-out", Effect: Gap,
		When: "A rendered workload matches the cluster's but for values that differ on every render, and the rollout that they " +
			"would start does not end well.",
		Assumed: "the deploy keeps the values that the cluster has",
	})
	RenderVaries = define(Kind{
		ID: "render-varies", Effect: Gap,
		When:    "Two renders of a chart differ in a number, a key or the objects that they hold.",
		Assumed: "any render will do",
	})
	BaseValuesUnknown = define(Kind{
		ID: "base-values-unknown", Effect: Gap,
		When:    "`diff` has a values file of the repository, and the base lacks its earlier version. A change to it would go unseen.",
		Assumed: "the change leaves the file as it was",
	})
	SameValues = define(Kind{
		ID: "same-values", Effect: Assumption,
		When: "`diff` gives a `--set`, or a values file with no earlier version, to both sides. It is then no part of the change.",
	})
	HookPhase = define(Kind{
		ID: "hook-phase", Effect: Info,
		When: "A Helm hook cannot run. The note says when Helm runs it.",
	})
)
