package object

// The annotations by which users keep node autoscalers from disturbing a pod or a node, or let them.
const (
	SafeToEvictAnnotation       = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	SafeVolumesAnnotation       = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
	ScaleDownDisabledAnnotation = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	DoNotDisruptAnnotation      = "karpenter.sh/do-not-disrupt"
)
