package manual

import "strings"

// statuses has the exit status of each command in the manual that does not exit 0 on the stand-in files and servers.
var statuses = map[string]int{
	// The shop's database has a replica in each zone, and the lab has a service that no node suits.
	"capacity -f examples/shop --survive zone":                           1,
	"capacity -f examples/shop --survive zone --surge":                   1,
	"capacity -f examples/shop --survive zone --peak":                    1,
	"capacity -f examples/shop --survive zone -o html":                   1,
	"capacity -f examples/shop --survive node --survive zone":            1,
	"capacity -c cluster.json -f deploy/ --survive zone":                 1,
	"capacity -c cluster.yaml -f deploy/ --survive zone --surge -o json": 1,
	"drain data-1 -f examples/shop":                                      1,
	"plan -f examples/shop --lose zone=eu-1a":                            1,
	"plan -f examples/shop --lose zone=eu-1a -o html":                    1,
	"check -f examples/swarm-lab":                                        1,
	"plan -f examples/swarm-lab":                                         1,
	"why report -f examples/swarm-lab":                                   1,
	"plan -c nodes.json -f stack.yaml --stack shop":                      1,
	"plan --swarm -f stack.yaml --stack shop":                            1,
	"capacity --swarm --by rack --survive rack":                          1,

	"why -c examples/rollout/cluster.yaml -f examples/rollout/web.yaml":  1,
	"check -f deploy/ -c cluster.json --fail-on warning":                 1,
	"why pod/web-6f7d9c5b4-k2x8q -n shop -c cluster.yaml":                1,
	"why -f examples/helm --values examples/helm/production.yaml":        1,
	"diff -c examples/rollout/cluster.yaml -f examples/rollout/web.yaml": 1,
	"diff -c examples/helm/nodes.yaml --base examples/helm/store --base-values examples/helm/store/values.yaml " +
		"-f examples/helm/store --values examples/helm/production.yaml": 1,
	// The sale passes the pool's limit.
	"why web -c examples/karpenter/cluster.yaml --prices examples/karpenter/prices.csv -f examples/karpenter/sale.yaml": 1,
	// Five replicas claim one each of four devices.
	"plan -f examples/devices": 1,
	"why -f examples/devices":  1,
	// Swarm cannot express the stand-in policy's two countries.
	"compile -f policy.yaml -f stack.yaml --stack acme": 1,
}

// StatusOf returns the exit status that berth must give for these arguments.
func StatusOf(args []string) int {
	if args[0] == "rightsize" {
		// The stand-in Prometheus has no data.
		return 2
	}
	return statuses[strings.Join(args, " ")]
}
