package api

import (
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth-scheduler/berth/internal/text/quantity"
)

// Keyed is a list of values with distinct names. In JSON it is an object, and unlike a map it keeps its order.
type Keyed[V any] []Entry[V]

// Entry is one member of a Keyed.
type Entry[V any] struct {
	Name  string
	Value V
}

// Add appends a value.
func (k *Keyed[V]) Add(name string, value V) { *k = append(*k, Entry[V]{name, value}) }

// Get returns the value with a name, or the zero value.
func (k Keyed[V]) Get(name string) (value V) {
	for _, entry := range k {
		if entry.Name == name {
			return entry.Value
		}
	}
	return value
}

// Names returns the names, in order.
func (k Keyed[V]) Names() []string {
	names := make([]string, len(k))
	for i, entry := range k {
		names[i] = entry.Name
	}
	return names
}

// MarshalJSON is for encoding/json.
func (k Keyed[V]) MarshalJSON() ([]byte, error) {
	return json.Marshal(k, jsontext.AllowInvalidUTF8(true))
}

// MarshalJSONTo is for its second version.
func (k Keyed[V]) MarshalJSONTo(encoder *jsontext.Encoder) error {
	if err := encoder.WriteToken(jsontext.BeginObject); err != nil {
		return err
	}
	for i := range k {
		if err := encoder.WriteToken(jsontext.String(k[i].Name)); err != nil {
			return err
		}
		if err := writeValue(encoder, &k[i].Value); err != nil {
			return err
		}
	}
	return encoder.WriteToken(jsontext.EndObject)
}

// writeValue spares counts the cost of reflection, since a plan has one for each workload on each node.
func writeValue[V any](encoder *jsontext.Encoder, value *V) error {
	if count, isCount := any(value).(*int); isCount {
		return encoder.WriteToken(jsontext.Int(int64(*count)))
	}
	return json.MarshalEncode(encoder, value)
}

// UnmarshalJSON is for encoding/json.
func (k *Keyed[V]) UnmarshalJSON(text []byte) error { return json.Unmarshal(text, k) }

// UnmarshalJSONFrom is for its second version.
func (k *Keyed[V]) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	switch start, err := decoder.ReadToken(); {
	case err != nil || start.Kind() == 'n':
		return err
	case start.Kind() != '{':
		return fmt.Errorf("expected an object, found %s", start.Kind())
	}
	*k = Keyed[V]{}
	for decoder.PeekKind() != '}' {
		var entry Entry[V]
		if err := json.UnmarshalDecode(decoder, &entry.Name); err != nil {
			return err
		}
		if err := json.UnmarshalDecode(decoder, &entry.Value); err != nil {
			return err
		}
		*k = append(*k, entry)
	}
	_, err := decoder.ReadToken()
	return err
}

// Quantity is an exact amount as a Kubernetes manifest writes it, such as 250m or 64Mi.
type Quantity string

// Float returns the amount in cores, bytes or units.
func (q Quantity) Float() float64 {
	amount, _ := quantity.Parse(string(q))
	return amount.Float()
}

// Resources holds a quantity for each of some resources, such as cpu and memory.
type Resources = Keyed[Quantity]
