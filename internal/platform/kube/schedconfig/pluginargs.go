package schedconfig

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/convert"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

func (r parser) applyPluginArgs(profile *Profile, pointer string, plugin configv1.PluginConfig) error {
	if err := r.checkPluginName(profile, pointer, plugin.Name); err != nil || len(plugin.Args.Raw) == 0 {
		return err
	}
	r.doc = manifest.Part(r.doc, pointer+"/args", plugin.Args.Raw)
	switch plugin.Name {
	case model.ScoreFit.String():
		return withArgs(r, profile, parser.applyFitArgs)
	case model.ScoreBalance.String():
		return withArgs(r, profile, parser.applyBalanceArgs)
	case model.ScoreNodeAffinity.String():
		return withArgs(r, profile, parser.applyNodeAffinityArgs)
	case model.ScoreSpread.String():
		return withArgs(r, profile, parser.applySpreadArgs)
	case model.ScoreVolumes.String():
		return withArgs(r, profile, parser.applyVolumeArgs)
	case model.ScorePodAffinity.String():
		return withArgs(r, profile, parser.applyPodAffinityArgs)
	}
	return nil
}

func withArgs[Args any](r parser, profile *Profile, apply func(parser, *Profile, *Args) error) error {
	var args Args
	if err := r.decode(r.doc, &args); err != nil {
		return err
	}
	return apply(r, profile, &args)
}

func (r parser) applyFitArgs(profile *Profile, args *configv1.NodeResourcesFitArgs) error {
	ranking := profile.Ranking
	// The scheduler ignores only extended resources, whatever else is listed.
	ignore := func(name string) {
		if strings.Contains(name, "/") && !strings.Contains(name, corev1.ResourceDefaultNamespacePrefix) {
			ranking.Unchecked = append(ranking.Unchecked, model.Resource(name))
		}
	}
	for _, name := range args.IgnoredResources {
		ignore(name)
	}
	for _, group := range args.IgnoredResourceGroups {
		ignore(group + "/")
	}
	strategy := args.ScoringStrategy
	if strategy == nil {
		return nil
	}
	if len(strategy.Resources) > 0 {
		ranking.FitWeights = nil
	}
	for i, resource := range strategy.Resources {
		if resource.Weight < 0 || resource.Weight > 100 {
			return r.errorAt(fmt.Sprintf("/scoringStrategy/resources/%d/weight", i), "must be from 1 to 100")
		}
		ranking.FitWeights = append(ranking.FitWeights, model.Amount{
			Resource: model.Resource(resource.Name), Value: max(resource.Weight, 1),
		})
	}
	ranking.Strategy = model.FitStrategy(strategy.Type)
	switch ranking.Strategy {
	case model.LeastAllocated, model.MostAllocated:
		return nil
	case model.RequestedToCapacityRatio:
		return r.readCurve(&ranking.Curve, "/scoringStrategy/requestedToCapacityRatio/shape",
			cmp.Or(strategy.RequestedToCapacityRatio, &configv1.RequestedToCapacityRatioParam{}).Shape)
	}
	return r.errorAt("/scoringStrategy/type", "must be LeastAllocated, MostAllocated or RequestedToCapacityRatio")
}

func (r parser) applyVolumeArgs(profile *Profile, args *configv1.VolumeBindingArgs) error {
	if len(args.Shape) == 0 {
		return nil
	}
	return r.readCurve(&profile.Ranking.VolumeCurve, "/shape", args.Shape)
}

func (r parser) readCurve(curve *[]model.CurvePoint, pointer string, points []configv1.UtilizationShapePoint) error {
	*curve = nil
	if len(points) == 0 {
		return r.errorAt(pointer, "needs at least one point")
	}
	for i, p := range points {
		if p.Utilization < 0 || p.Utilization > 100 || p.Score < 0 || p.Score > 10 || i > 0 && p.Utilization <= points[i-1].Utilization {
			return r.errorAt(fmt.Sprintf("%s/%d", pointer, i), "utilization must rise within 0 to 100, and score be from 0 to 10")
		}
		*curve = append(*curve, model.CurvePoint{Use: int64(p.Utilization), Score: 10 * int64(p.Score)})
	}
	return nil
}

func (parser) applyBalanceArgs(profile *Profile, args *configv1.NodeResourcesBalancedAllocationArgs) error {
	if len(args.Resources) > 0 {
		profile.Ranking.Balanced = nil
	}
	for _, resource := range args.Resources {
		profile.Ranking.Balanced = append(profile.Ranking.Balanced, model.Resource(resource.Name))
	}
	return nil
}

// invalid reports the first of a list of validation errors.
func (r parser) invalid(errs field.ErrorList) error {
	if len(errs) == 0 {
		return nil
	}
	return document.Errorf(object.Locator{Doc: r.doc}.AtField(errs[0].Field), "%v", errs[0])
}

func (r parser) applyNodeAffinityArgs(profile *Profile, args *configv1.NodeAffinityArgs) error {
	added := cmp.Or(args.AddedAffinity, &corev1.NodeAffinity{})
	if required := added.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
		profile.AddedRules = []model.NodeRule{{
			Kind: model.RuleAddedAffinity, AnyOf: convert.NodeTerms(required),
			BroughtBy: "the scheduler's profile", Source: r.doc.At("/addedAffinity"),
		}}
	}
	profile.AddedPreferences, _ = convert.NodePreferences(added)
	return r.invalid(admit.ValidateNodeAffinity(field.NewPath("addedAffinity"), added))
}

func (r parser) applySpreadArgs(profile *Profile, args *configv1.PodTopologySpreadArgs) error {
	switch {
	case args.DefaultingType == configv1.ListDefaulting:
		profile.DefaultSpread, profile.SystemSpread = args.DefaultConstraints, false
	case cmp.Or(args.DefaultingType, configv1.SystemDefaulting) != configv1.SystemDefaulting:
		return r.errorAt("/defaultingType", "must be System or List")
	case len(args.DefaultConstraints) > 0:
		return r.errorAt("/defaultConstraints", "needs defaultingType: List")
	}
	for i, constraint := range args.DefaultConstraints {
		if constraint.LabelSelector != nil {
			return r.errorAt(fmt.Sprintf("/defaultConstraints/%d/labelSelector", i), "must be left out: it is worked out for each pod")
		}
	}
	return r.invalid(admit.ValidateSpread(field.NewPath("defaultConstraints"), args.DefaultConstraints))
}

func (r parser) applyPodAffinityArgs(profile *Profile, args *configv1.InterPodAffinityArgs) error {
	weight := ptr.Deref(args.HardPodAffinityWeight, 1)
	if weight < 0 || weight > 100 {
		return r.errorAt("/hardPodAffinityWeight", "must be from 0 to 100")
	}
	profile.Ranking.HardAffinityWeight = int64(weight)
	profile.Ranking.OwnPreferencesOnly = args.IgnorePreferredTermsOfExistingPods
	return nil
}
