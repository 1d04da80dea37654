package model

import "strings"

// APIVersion is that of berth's own kinds, snapshots and reports.
const APIVersion = "berth/v1"

// LastWord returns a key without its prefix: "zone" for topology.kubernetes.io/zone and for node.labels.zone.
func LastWord(key string) string { return key[strings.LastIndexAny(key, "./")+1:] }
