package release

import (
	"cmp"
	"fmt"
	"math"

	"k8s.io/apimachinery/pkg/util/version"
)

// Version is Kubernetes 1.Minor.Patch. The zero value is no version.
type Version struct{ Minor, Patch uint }

// newestPatch stands for the patch number of a version that was given without one.
const newestPatch = math.MaxUint

// Newest is the newest release in the table.
var Newest = Version{NewestMinor, newestPatch}

// ParseVersion reads a version as a person or a vendor writes it: 1.33, v1.33.5, v1.33.5-eks-113cf36 or v1.33.5+k3s1.
// It returns the zero version for any other text.
func ParseVersion(text string) Version {
	parsed, err := version.ParseGeneric(text)
	switch {
	case err != nil || parsed.Major() != 1 || parsed.Minor() == 0:
		return Version{}
	case len(parsed.Components()) < 3:
		return Version{parsed.Minor(), newestPatch}
	}
	return Version{parsed.Minor(), parsed.Patch()}
}

// Known reports whether this is a version at all.
func (v Version) Known() bool { return v.Minor > 0 }

// Before reports whether v is older than another version. No version is before every known one.
func (v Version) Before(other Version) bool {
	return cmp.Or(cmp.Compare(v.Minor, other.Minor), cmp.Compare(v.Patch, other.Patch)) < 0
}

// MinorOnly returns the version without its patch number.
func (v Version) MinorOnly() Version { return Version{v.Minor, newestPatch} }

// Newer returns the newer of two versions.
func Newer(a, b Version) Version {
	if a.Before(b) {
		return b
	}
	return a
}

func (v Version) String() string {
	if v.Patch == newestPatch {
		return fmt.Sprintf("1.%d", v.Minor)
	}
	return fmt.Sprintf("1.%d.%d", v.Minor, v.Patch)
}
