package snapshot

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"
)

// FingerprintKey is the annotation or label under which a pruned template carries
// the fingerprint of the whole one.
const FingerprintKey = "berth/fingerprint"

// Salt makes one snapshot's fingerprints useless for recognising a template in
// another, or in a table made beforehand.
type Salt string

// NewSalt returns a random salt.
func NewSalt() Salt { return Salt(rand.Text()) }

// Seal returns the form in which a fingerprint is saved. It ends with the salt.
func (s Salt) Seal(fingerprint string) string {
	mac := hmac.New(sha256.New, []byte(s))
	mac.Write([]byte(fingerprint))
	return hex.EncodeToString(mac.Sum(nil)[:16]) + "." + string(s)
}

var sealedForm = regexp.MustCompile(`^[0-9a-f]{32}\.[A-Z2-7]{26,}$`)

// IsSealed reports whether text has the form that Seal gives.
func IsSealed(text string) bool { return sealedForm.MatchString(text) }

// Fingerprints lets the templates in files be compared with those in snapshots.
// The zero value is empty.
type Fingerprints struct {
	salts []Salt
	// sealed holds each saved fingerprint under itself, and under its aliases.
	sealed map[string]string
}

// Add records a saved fingerprint, and any plain ones that stand for it too.
func (f *Fingerprints) Add(sealed string, aliases ...string) {
	if f.sealed == nil {
		f.sealed = map[string]string{}
	}
	for _, name := range append(aliases, sealed) {
		f.sealed[name] = sealed
	}
	if _, salt, _ := strings.Cut(sealed, "."); !slices.Contains(f.salts, Salt(salt)) {
		f.salts = append(f.salts, Salt(salt))
	}
}

// Match returns the saved form of a plain fingerprint, or the plain one if no
// snapshot holds its template.
func (f *Fingerprints) Match(plain string) string {
	// A later snapshot's objects replace an earlier one's.
	for _, salt := range slices.Backward(f.salts) {
		if sealed, found := f.sealed[salt.Seal(plain)]; found {
			return sealed
		}
	}
	if sealed, found := f.sealed[plain]; found {
		return sealed
	}
	return plain
}
