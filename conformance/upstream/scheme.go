package upstream

import (
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/kubernetes/pkg/api/legacyscheme"

	// These register their groups' defaults and conversions.
	_ "k8s.io/kubernetes/pkg/apis/apps/install"
	_ "k8s.io/kubernetes/pkg/apis/core/install"
	_ "k8s.io/kubernetes/pkg/apis/node/install"
	_ "k8s.io/kubernetes/pkg/apis/policy/install"
	_ "k8s.io/kubernetes/pkg/apis/resource/install"
	_ "k8s.io/kubernetes/pkg/apis/scheduling/install"
	_ "k8s.io/kubernetes/pkg/apis/storage/install"
)

// Stored returns an object as the API server would serve it back: with its
// defaults, and converted to the internal version and out again.
func Stored[T runtime.Object](object T) (T, error) {
	internal, err := toInternal(object)
	if err != nil {
		return object, err
	}
	return toServed(internal, object)
}

// StoreAll replaces each object with what Stored returns for it.
func StoreAll[T runtime.Object](objects []T) (err error) {
	for i := range objects {
		objects[i], err = Stored(objects[i])
		if err != nil {
			return err
		}
	}
	return nil
}

func toInternal(object runtime.Object) (runtime.Object, error) {
	defaulted := object.DeepCopyObject()
	legacyscheme.Scheme.Default(defaulted)
	return legacyscheme.Scheme.ConvertToVersion(defaulted, runtime.InternalGroupVersioner)
}

// toServed converts to the version of another object. It goes through JSON as
// the server does, which also puts each quantity in its canonical form.
func toServed[T runtime.Object](internal runtime.Object, like T) (served T, err error) {
	kinds, _, err := legacyscheme.Scheme.ObjectKinds(like)
	if err != nil {
		return served, err
	}
	text, err := runtime.Encode(legacyscheme.Codecs.LegacyCodec(kinds[0].GroupVersion()), internal)
	if err != nil {
		return served, err
	}
	decoded, err := runtime.Decode(legacyscheme.Codecs.UniversalDeserializer(), text)
	if err != nil {
		return served, err
	}
	return decoded.(T), nil
}
