package swarm

import (
	"strings"

	"github.com/distribution/reference"
)

// imageName writes an image reference in full, less the digest that a deploy adds to a tag.
func imageName(image string) string {
	named, err := reference.ParseNormalizedNamed(image)
	if err != nil {
		return image
	}
	if tagged, hasTag := reference.TagNameOnly(named).(reference.Tagged); hasTag {
		return named.Name() + ":" + tagged.Tag()
	}
	return named.String()
}

// digestOf returns the digest that an image reference is pinned to, if any.
func digestOf(image string) string {
	_, digest, _ := strings.Cut(image, "@")
	return digest
}

// tagMoves reports whether an image is named by latest or by no tag, and so is likely to resolve to another digest at each deploy.
func tagMoves(image string) bool {
	return digestOf(image) == "" && strings.HasSuffix(imageName(image), ":latest")
}
