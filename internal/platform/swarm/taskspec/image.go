package taskspec

import (
	"strings"

	"github.com/distribution/reference"
)

// ImageName writes an image reference in full, less the digest that a deploy adds to a tag.
func ImageName(image string) string {
	named, err := reference.ParseNormalizedNamed(image)
	if err != nil {
		return image
	}
	if tagged, hasTag := reference.TagNameOnly(named).(reference.Tagged); hasTag {
		return named.Name() + ":" + tagged.Tag()
	}
	return named.String()
}

// DigestOf returns the digest that an image reference is pinned to, if any.
func DigestOf(image string) string {
	_, digest, _ := strings.Cut(image, "@")
	return digest
}

// TagMoves reports whether an image is named by latest or by no tag, and so is likely to resolve to another digest at each deploy.
func TagMoves(image string) bool {
	return DigestOf(image) == "" && strings.HasSuffix(ImageName(image), ":latest")
}
