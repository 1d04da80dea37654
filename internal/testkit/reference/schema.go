// Package reference writes the JSON Schemas and the reference pages from the code.
// Its test fails when the committed ones are stale.
package reference

import (
	"encoding/json"
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/config"
	"github.com/berth-scheduler/berth/internal/input/policy"
)

const dialect = "http://json-schema.org/draft-07/schema#"

// The library takes enumerations and constants as lists of any.
func oneOf(values ...any) []any { return values }

func schemaOf[T any]() (*jsonschema.Schema, error) {
	text := func() *jsonschema.Schema { return &jsonschema.Schema{Type: "string"} }
	return jsonschema.For[T](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[resource.Quantity]():  {Types: []string{"string", "number"}},
		reflect.TypeFor[intstr.IntOrString](): {Types: []string{"string", "integer"}},
		reflect.TypeFor[corev1.Taint](): {Type: "object", Required: []string{"key", "effect"}, Properties: map[string]*jsonschema.Schema{
			"key": text(), "value": text(), "effect": {Enum: oneOf(model.NoSchedule, model.PreferNoSchedule, model.NoExecute)},
		}},
	}})
}

// schemas holds one for each thing that users write.
type schemas struct{ block, policy, nodePool, workloadKind *jsonschema.Schema }

func newSchemas() (s schemas, err error) {
	s.block, err = schemaOf[policy.Block]()
	if err != nil {
		return s, err
	}
	s.policy, err = schemaOf[policy.Spec]()
	if err != nil {
		return s, err
	}
	s.nodePool, err = schemaOf[config.NodePoolSpec]()
	if err != nil {
		return s, err
	}
	s.workloadKind, err = schemaOf[config.WorkloadKindSpec]()
	if err != nil {
		return s, err
	}
	pods := s.workloadKind.Properties["pods"].Items
	pods.Properties["like"].Enum = oneOf("Deployment", "StatefulSet", "DaemonSet")
	pods.Properties["update"].Enum = oneOf(config.UpdateRolling, config.UpdateOnDelete, config.UpdateRecreate, config.UpdateBlueGreen)
	s.block.Properties["gang"].Minimum = new(1.0)
	for _, labels := range []string{"prefer", "avoid", "require"} {
		// A block takes true and 4 as the text that they are.
		s.block.Properties[labels].AdditionalProperties = &jsonschema.Schema{Types: []string{"string", "boolean", "integer"}}
	}
	s.policy.Properties["capacity"].Enum = oneOf(policy.Reserved, policy.Advisory)
	s.nodePool.Properties["role"].Enum = oneOf("worker", "manager")
	return s, nil
}

func object(kind string, spec *jsonschema.Schema) *jsonschema.Schema {
	return &jsonschema.Schema{
		Title: kind, Type: "object", Required: []string{"apiVersion", "kind", "metadata"}, PropertyOrder: []string{"apiVersion", "kind", "metadata", "spec"},
		AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}},
		Properties: map[string]*jsonschema.Schema{
			"apiVersion": {Enum: oneOf(api.Version)}, "kind": {Enum: oneOf(kind)}, "spec": spec,
			"metadata": {Type: "object", Required: []string{"name"}, Properties: map[string]*jsonschema.Schema{"name": {Type: "string"}}},
		},
	}
}

// files returns each schema's text by its path in the repository.
func (s schemas) files() (map[string][]byte, error) {
	block := s.block.CloneSchemas()
	block.Title = "Placement block"
	files := map[string][]byte{}
	for path, schema := range map[string]*jsonschema.Schema{
		"schema/berth.schema.json": {Title: "berth's objects", OneOf: []*jsonschema.Schema{
			object("Policy", s.policy), object("NodePool", s.nodePool), object("WorkloadKind", s.workloadKind),
		}},
		"schema/placement.schema.json": block,
	} {
		schema.Schema = dialect
		text, err := json.MarshalIndent(schema, "", "  ")
		if err != nil {
			return nil, err
		}
		files[path] = append(text, '\n')
	}
	return files, nil
}
