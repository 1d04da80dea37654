package custom

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

const (
	postgresClusterLabel = "cnpg.io/cluster"
	postgresRoleLabel    = "cnpg.io/podRole"
	postgresBootstrap    = "bootstrap-controller"
)

// expandPostgres leaves out the Job that prepares each instance. It has the instance's size and rules, and ends before that starts.
func expandPostgres(r *reader) {
	annotation := func(key string) string { return r.text(object.AnnotationPointer("cnpg.io/" + key)) }
	r.Paused = annotation("reconciliationLoop") == "disabled"
	g := r.add("", object.StatefulSet, r.count("/spec/instances", 1))
	if annotation("hibernation") == "on" {
		g.Count = 0
	}
	g.Opaque = true
	g.Numbering = Numbering{Stem: r.Name, First: 1, Sparse: true, InOrder: true}
	g.Owners = []object.ID{r.ID}
	g.Labels = model.Term{{Attribute: model.Label("cnpg.io/jobRole"), Operator: model.DoesNotExist}}

	g.takeMetadata(r, "/spec/inheritedMetadata")
	// The operator relabels running pods.
	labels := g.Written.Labels
	g.Written.Labels = nil
	g.labelAndSelect(postgresClusterLabel, r.Name, postgresRoleLabel, "instance")
	g.addedLabels = labels
	g.takeFields(r, "/spec", "topologySpreadConstraints", "priorityClassName", "schedulerName", "serviceAccountName")
	takePostgresAffinity(r, g)

	postgres := g.takeContainer(r, "postgres", "/spec/resources")
	postgres.Image = r.text("/spec/imageName")
	if postgres.Image == "" && r.Live != nil {
		// Its webhook fills this in, once.
		_ = json.Unmarshal(r.Live.Doc.Value("/spec/imageName"), &postgres.Image)
	}
	postgres.SecurityContext = overlaidSecurity(restricted(), get[*corev1.SecurityContext](r, "/spec/securityContext"))
	g.Written.Spec.SecurityContext = get[*corev1.PodSecurityContext](r, "/spec/podSecurityContext")
	g.addInit(sizedLike(postgres, postgresBootstrap))
	g.restartOn(r, "/spec", "imageCatalogRef", "env", "envFrom", "imagePullSecrets", "seccompProfile", "ephemeralVolumesSizeLimit")
	g.restartOn(r, "/spec/postgresql/parameters", "max_connections", "shared_buffers")
	g.restartOn(r, "/metadata/annotations", "kubectl.kubernetes.io~1restartedAt")

	takePostgresStorage(r, g, "pgdata", "/spec/storage", "")
	if r.has("/spec/walStorage") {
		takePostgresStorage(r, g, "pg-wal", "/spec/walStorage", "-wal")
	}
	for _, tablespace := range r.items("/spec/tablespaces") {
		name := strings.ToLower(strings.NewReplacer("_", "-", "$", "-").Replace(r.text(tablespace + "/name")))
		takePostgresStorage(r, g, "tbs-"+name, tablespace+"/storage", "-tbs-"+name)
	}
	if pointer := "/spec/ephemeralVolumeSource/volumeClaimTemplate"; r.has(pointer) {
		template := &corev1.PersistentVolumeClaimTemplate{Spec: get[corev1.PersistentVolumeClaimSpec](r, pointer+"/spec")}
		g.addEphemeralVolume("scratch-data", &corev1.EphemeralVolumeSource{VolumeClaimTemplate: template})
		r.ignore(pointer)
	}
	r.gapIfSet("/spec/plugins", UnlessSeen, "may add containers to its pods")
	r.gapIfSet(object.AnnotationPointer("cnpg.io/podPatch"), UnlessSeen, "changes its pods")
	r.ignore("/spec/replica", "/spec/postgresql")
}

func takePostgresAffinity(r *reader, g *Group) {
	const parent = "/spec/affinity"
	g.takeFields(r, parent, "nodeSelector", "tolerations")
	affinity := corev1.Affinity{
		NodeAffinity:    get[*corev1.NodeAffinity](r, parent+"/nodeAffinity"),
		PodAffinity:     get[*corev1.PodAffinity](r, parent+"/additionalPodAffinity"),
		PodAntiAffinity: get[*corev1.PodAntiAffinity](r, parent+"/additionalPodAntiAffinity"),
	}
	if affinity != (corev1.Affinity{}) {
		g.Written.Spec.Affinity = &affinity
	}
	g.place(parent+"/nodeAffinity", parent+"/nodeAffinity")
	g.place(parent+"/podAffinity", parent+"/additionalPodAffinity")
	g.place(parent+"/podAntiAffinity", parent+"/additionalPodAntiAffinity")

	enabled, firmness := get[*bool](r, parent+"/enablePodAntiAffinity"), r.text(parent+"/podAntiAffinityType")
	term := apartFrom(g.Selector.MatchLabels)
	term.TopologyKey = cmp.Or(r.text(parent+"/topologyKey"), term.TopologyKey)
	if enabled != nil && !*enabled {
		return
	}
	weight := int32(fullWeight)
	switch firmness {
	case "required":
		weight = 0
	case "", "preferred":
	default:
		r.refuse(parent+"/podAntiAffinityType", "must be preferred or required")
	}
	g.restarts[parent] = fmt.Sprint(term.TopologyKey, " ", weight)
	g.additions = append(g.additions, func(spec *corev1.PodSpec) { addAntiAffinity(spec, term, weight) })
}

func takePostgresStorage(r *reader, g *Group, volume, pointer, suffix string) {
	spec := get[corev1.PersistentVolumeClaimSpec](r, pointer+"/pvcTemplate")
	takeSizeAndClass(r, &spec, pointer+"/size", pointer+"/storageClass")
	claim := g.addClaim(volume, spec)
	claim.Prefix, claim.Suffix = "", suffix
}

func expandPooler(r *reader) {
	const nameLabel = "cnpg.io/poolerName"
	g := r.add("", object.Deployment, r.count("/spec/instances", 1))
	g.Owners = []object.ID{r.owner(object.Deployment, r.Name)}
	g.Labels = model.Term{hasLabel(nameLabel, r.Name)}
	g.takeTemplate(r, "/spec/template")
	g.takeStrategy(r, "/spec/deploymentStrategy")
	g.label(postgresClusterLabel, r.text("/spec/cluster/name"), postgresRoleLabel, "pooler")
	g.labelAndSelect(nameLabel, r.Name)
	at := g.ensureContainer("/spec/template", "pgbouncer")
	g.additions = append(g.additions, func(spec *corev1.PodSpec) { spec.Containers[at].SecurityContext = restricted() })
	bootstrap := sizedLike(&g.Written.Spec.Containers[at], postgresBootstrap)
	bootstrap.SecurityContext = restricted()
	g.addInit(bootstrap)
}
