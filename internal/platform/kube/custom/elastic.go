package custom

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

const elasticTypeLabel = "common.k8s.elastic.co/type"

func expandElasticsearch(r *reader) {
	const (
		clusterLabel = "elasticsearch.k8s.elastic.co/cluster-name"
		dataVolume   = "elasticsearch-data"
	)
	for _, set := range r.items("/spec/nodeSets") {
		name := r.text(set + "/name")
		stem := r.Name + "-es-" + name
		g := r.add(name, object.StatefulSet, r.count(set+"/count", 0))
		g.Stem, g.FixedCount = stem, true
		g.Owners = []object.ID{r.owner(object.StatefulSet, stem)}
		takeChangeBudget(r, g)

		main := takeElasticPod(r, g, set, "elasticsearch")
		g.labelAndSelect(elasticTypeLabel, "elasticsearch", clusterLabel, r.Name, "elasticsearch.k8s.elastic.co/statefulset-name", stem)
		g.addedLabels = roleLabels(r, set)
		g.preferApartByDefault(set+"/podTemplate", clusterLabel, r.Name)
		g.addInit(g.defaulted("elastic-internal-init-filesystem", guaranteed("100m", "50Mi"), nil))
		g.addInit(sizedLike(main, "elastic-internal-suspend"))
		completeElasticPod(r, g, main, set, guaranteed("500m", "196Mi"))

		g.takeClaimTemplates(r, set+"/volumeClaimTemplates")
		hasVolume := slices.ContainsFunc(g.Written.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == dataVolume })
		if len(g.Claims) == 0 && !hasVolume {
			size := corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
			g.addClaim(dataVolume, corev1.PersistentVolumeClaimSpec{Resources: corev1.VolumeResourceRequirements{Requests: size}})
		}
		r.gapIfSet(set+"/zoneAwareness", UnlessSeen, "spreads its pods over zones")
	}
}

// roleLabels returns the labels by which rules tell masters from data nodes, as far as node.roles shows them.
func roleLabels(r *reader, set string) map[string]string {
	pointer := set + "/config/node.roles"
	if r.raw(pointer) == nil {
		pointer = set + "/config/node/roles"
	}
	roles := []string{"master", "data", "ingest", "ml", "transform"}
	if json.Unmarshal(r.raw(pointer), new([]string)) == nil {
		roles = get[[]string](r, pointer)
	}
	labels := map[string]string{}
	for _, role := range slices.Concat([]string{"master", "data", "ingest", "ml", "transform"}, roles) {
		labels["elasticsearch.k8s.elastic.co/node-"+role] = strconv.FormatBool(slices.Contains(roles, role))
	}
	return labels
}

func takeChangeBudget(r *reader, g *Group) {
	const budget = "/spec/updateStrategy/changeBudget"
	g.Rollout.Source = r.Doc.At(budget)
	switch unavailable := get[*int32](r, budget+"/maxUnavailable"); {
	case unavailable == nil:
	case *unavailable < 0:
		g.Rollout.Unavailable = percent(100)
	case *unavailable == 0:
		r.gap(budget+"/maxUnavailable", OnUpdate, "lets no pod be restarted")
	default:
		g.Rollout.Unavailable = model.Share{Value: int(*unavailable)}
	}
}

func expandKibana(r *reader) {
	const nameLabel = "kibana.k8s.elastic.co/name"
	g := r.add("", object.Deployment, r.count("/spec/count", 0))
	g.Owners = []object.ID{r.owner(object.Deployment, r.Name+"-kb")}
	main := takeElasticPod(r, g, "/spec", "kibana")
	g.labelAndSelect(elasticTypeLabel, "kibana", nameLabel, r.Name)
	completeElasticPod(r, g, main, "/spec", guaranteed("100m", "128Mi"))
	version := r.text("/spec/version")
	if r.Live != nil && string(r.Live.Doc.Value("/spec/version")) != strconv.Quote(version) {
		// Two versions of Kibana must not run together.
		g.Rollout = model.Rollout{Strategy: model.Recreate}
	}
}

// takeElasticPod reads the podTemplate of a node set or of a Kibana, and returns its main container.
func takeElasticPod(r *reader, g *Group, parent, name string) *corev1.Container {
	r.Paused = r.text(object.AnnotationPointer("eck.k8s.elastic.co/managed")) == "false"
	g.Opaque = true
	g.takeTemplate(r, parent+"/podTemplate")
	listed := indexOf(g.Written.Spec.Containers, name) >= 0
	at := g.ensureContainer(parent+"/podTemplate", name)
	main := &g.Written.Spec.Containers[at]
	size := containerPointer("containers", at) + "/resources"
	switch override := get[corev1.ResourceRequirements](r, parent+"/resources"); {
	case !isUnsized(override):
		main.Resources = overlaid(main.Resources, override)
		g.place(size, parent+"/resources")
	case isUnsized(main.Resources):
		main.Resources = guaranteed("", "2Gi")
		if listed {
			g.placeWhole(size, parent+"/podTemplate"+size)
		}
	}
	return main
}

// completeElasticPod makes the additions that come after the operator's own containers.
func completeElasticPod(r *reader, g *Group, main *corev1.Container, parent string, keystore corev1.ResourceRequirements) {
	if r.raw("/spec/secureSettings/0") != nil && r.has("/spec/secureSettings") {
		g.addInit(g.defaulted("elastic-internal-init-keystore", keystore, nil))
	}
	image := r.text("/spec/image")
	g.additions = append(g.additions, func(spec *corev1.PodSpec) {
		for i := range spec.InitContainers {
			if c := &spec.InitContainers[i]; isUnsized(c.Resources) {
				c.Resources = main.Resources
			}
		}
		for c := range admit.Containers(spec) {
			c.SecurityContext = cmp.Or(c.SecurityContext, unprivileged())
			if c.Name == main.Name && c.Image == UnknownImage {
				c.Image = cmp.Or(image, c.Image)
			}
		}
		spec.SecurityContext = cmp.Or(spec.SecurityContext, &corev1.PodSecurityContext{SeccompProfile: restricted().SeccompProfile})
	})
	g.restartOn(r, "/spec", "version", "image", "secureSettings", "monitoring")
	g.restartOn(r, parent, "config")
	r.ignore(parent + "/config")
	for _, signal := range []string{"metrics", "logs"} {
		r.gapIfSet("/spec/monitoring/"+signal+"/elasticsearchRefs", UnlessSeen, "adds a container to its pods")
	}
}
