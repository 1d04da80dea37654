package snapshot

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/input/digest"
)

// FingerprintKey is the annotation or label under which a pruned template carries
// the fingerprint of the whole one.
const FingerprintKey = "berth/fingerprint"

// Salt makes one snapshot's fingerprints useless for recognising a template in
// another, or in a table made beforehand.
type Salt struct {
	// public is saved with each fingerprint. private is never saved, so nobody can work out again what it went into.
	public, private string
}

// NewSalt returns a random salt.
func NewSalt() Salt { return Salt{rand.Text(), rand.Text()} }

// Within returns the salt for one namespace or service. Only within one can it be seen that two templates have the same secrets.
func (s Salt) Within(scope string) Salt { return Salt{s.public, keyedHash(s.private, scope)} }

func keyedHash(key, text string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

func seal(salt, fingerprint string) string { return keyedHash(salt, fingerprint) + "." + salt }

// Seal returns the form in which a template's fingerprint is saved. masked is its fingerprint once the values that look
// like secrets are masked, and is the only one that a file can be compared with. If the two differ, a third part tells
// apart the snapshot's templates that differ only in such values.
func (s Salt) Seal(whole, masked string) string {
	if whole == masked {
		return seal(s.public, whole)
	}
	return seal(s.public, masked) + "." + keyedHash(s.private, whole)
}

// IsSealed reports whether text has the form that Seal gives.
func IsSealed(text string) bool {
	const shortestSalt = 26
	hash, rest, _ := strings.Cut(text, ".")
	salt, secrets, hasSecrets := strings.Cut(rest, ".")
	return isHash(hash) && len(salt) >= shortestSalt && strings.TrimLeft(salt, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567") == "" &&
		(!hasSecrets || isHash(secrets))
}

// isHash reports whether text has the form that keyedHash gives.
func isHash(text string) bool {
	return len(text) == 32 && strings.TrimLeft(text, "0123456789abcdef") == ""
}

// HidesSecrets reports whether a fingerprint is the saved one of a template with values that look like secrets.
func HidesSecrets(fingerprint string) bool { return strings.Count(fingerprint, ".") == 2 }

// MatchesButForSecrets reports whether a saved fingerprint is of a template that is equal to a file's once both are masked.
func MatchesButForSecrets(saved, masked string) bool {
	return HidesSecrets(saved) && strings.HasPrefix(saved, seal(saltOf(saved), masked)+".")
}

func saltOf(sealed string) string {
	_, rest, _ := strings.Cut(sealed, ".")
	salt, _, _ := strings.Cut(rest, ".")
	return salt
}

// Fingerprints lets the templates in files be compared with those in snapshots.
// The zero value is empty.
type Fingerprints struct {
	salts  []string
	sealed digest.Index
}

// Clone returns a copy to which more can be added.
func (f *Fingerprints) Clone() Fingerprints {
	return Fingerprints{slices.Clip(f.salts), f.sealed.Clone()}
}

// Add records a saved fingerprint, and returns its position among the different ones so far.
func (f *Fingerprints) Add(sealed string) (position int) {
	position, _ = f.sealed.Add(digest.Of(sealed))
	if salt := saltOf(sealed); !slices.Contains(f.salts, salt) {
		f.salts = append(f.salts, salt)
	}
	return position
}

// Find returns the position that Add gave a saved fingerprint.
func (f *Fingerprints) Find(sealed string) (position int, found bool) {
	return f.sealed.Find(digest.Of(sealed))
}

// Match returns the saved form of a plain fingerprint, or the plain one if no
// snapshot holds its template.
func (f *Fingerprints) Match(plain string) string {
	// A later snapshot's objects replace an earlier one's.
	for _, salt := range slices.Backward(f.salts) {
		sealed := seal(salt, plain)
		if _, found := f.Find(sealed); found {
			return sealed
		}
	}
	return plain
}
