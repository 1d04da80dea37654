package manifest

import (
	"bytes"
	"reflect"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/input/digest"
	"github.com/berth-scheduler/berth/internal/input/rawjson"
)

// Pool holds values by their text, so that a Deployment, its ReplicaSets and its pods share theirs however far apart they are.
// Goroutines may share it. The zero value is empty.
type Pool struct {
	ofType [len(pooledTypes)]pooledValues
}

type pooledValues struct {
	lock   sync.Mutex
	byText digest.Map[any]
}

// pooledTypes are large, and are kept once a cluster has been read, or are slow to decode.
var pooledTypes = [...]reflect.Type{
	reflect.TypeFor[map[string]string](), reflect.TypeFor[corev1.ResourceList](), reflect.TypeFor[*corev1.Affinity](),
	reflect.TypeFor[[]corev1.TopologySpreadConstraint](), reflect.TypeFor[[]corev1.Toleration](), reflect.TypeFor[[]corev1.ContainerPort](),
	reflect.TypeFor[jsontext.Value](),
}

// These keep values that are never repeated from filling the pool.
const (
	maxPooledText   = 1 << 10
	maxPooledValues = 150_000
)

// pooling has a parser look in the pool first, if its type belongs there.
func (d *QuickDecoder) pooling(t reflect.Type, parse parser) parser {
	position := slices.Index(pooledTypes[:], t)
	if position < 0 || d.pool == nil {
		return parse
	}
	pool := &d.pool.ofType[position]
	var unindented []byte
	return func(text []byte, i int, target reflect.Value) int {
		end := rawjson.ValueEnd(text, i)
		if end == rawjson.Invalid {
			return end
		}
		// A pod and its template have the same value at different depths.
		written := text[i:end]
		if lineEnd := bytes.IndexByte(written, '\n'); lineEnd >= 0 && written[lineEnd+1] == ' ' {
			unindented = rawjson.AppendUnindented(unindented[:0], written)
			written = unindented
		}
		if len(written) > maxPooledText {
			return parse(text, i, target)
		}
		key := digest.OfText(written)
		if known := pool.get(key); known != nil {
			target.Set(reflect.ValueOf(known))
			return end
		}
		skipped := d.skipped
		end = parse(text, i, target)
		if end != rawjson.Invalid && d.skipped == skipped {
			pool.put(key, target.Interface())
		}
		return end
	}
}

func (p *pooledValues) get(key digest.Digest) any {
	p.lock.Lock()
	defer p.lock.Unlock()
	return p.byText.Get(key)
}

func (p *pooledValues) put(key digest.Digest, value any) {
	p.lock.Lock()
	defer p.lock.Unlock()
	if p.byText.Len() < maxPooledValues {
		p.byText.Put(key, value)
	}
}
