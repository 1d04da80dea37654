package nodescaler

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// StatusName is that of the ConfigMap in which cluster-autoscaler reports, under the key "status".
const StatusName = "cluster-autoscaler-status"

// Status is cluster-autoscaler's report, as it has written it since 1.30. It has no node's size, labels or name.
type Status struct {
	Time             string `json:"time,omitempty"`
	AutoscalerStatus string `json:"autoscalerStatus,omitempty"`
	ClusterWide      struct {
		Health struct {
			Status string `json:"status,omitempty"`
		} `json:"health"`
	} `json:"clusterWide,omitzero"`
	NodeGroups []Group `json:"nodeGroups"`
}

// Group is one node group.
type Group struct {
	Name   string `json:"name"`
	Health struct {
		Status     string `json:"status,omitempty"`
		NodeCounts struct {
			Registered struct {
				Total *int `json:"total,omitempty"`
			} `json:"registered"`
		} `json:"nodeCounts,omitzero"`
		MinSize int `json:"minSize"`
		MaxSize int `json:"maxSize"`
	} `json:"health"`
	ScaleUp struct {
		Status string `json:"status,omitempty"`
		// BackoffInfo also has the cloud's message, which is free text and so is not kept.
		BackoffInfo struct {
			ErrorCode string `json:"errorCode,omitempty"`
		} `json:"backoffInfo,omitzero"`
	} `json:"scaleUp,omitzero"`
}

// ParseStatus returns nil for text that is not such a report.
func ParseStatus(text string) *Status {
	const largest = 1 << 20 // as for any ConfigMap
	var status Status
	if len(text) > largest || yaml.Unmarshal([]byte(text), &status) != nil || status.AutoscalerStatus == "" && status.NodeGroups == nil {
		return nil
	}
	return &status
}

// ConfigMap returns one that holds the report.
func (s *Status) ConfigMap(namespace string) (*corev1.ConfigMap, error) {
	text, err := yaml.Marshal(s)
	return &corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: StatusName},
		Data:       map[string]string{"status": string(text)},
	}, err
}

// writtenAt is in Unix seconds, and 0 if the report does not say.
func (s *Status) writtenAt() int64 {
	at, err := time.Parse("2006-01-02 15:04:05.999999999 -0700 MST", s.Time)
	if err != nil {
		return 0
	}
	return at.Unix()
}
