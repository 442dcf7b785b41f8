// Names for what videos hold, under which results that depend on them can be kept.

package dataset

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"cate/internal/work"
)

// Digest identifies a scanned item's bytes. It is empty for a picture in an archive.
func (it Item) Digest() string {
	if it.digest == 0 {
		return ""
	}
	return fmt.Sprintf("%016x", it.digest)
}

// Contents identifies scanned items by their order, names and bytes, wherever they lie. Fingerprint, by contrast,
// cannot tell two videos of one name and length apart.
func Contents(items []Item) (string, error) {
	hash := sha256.New()
	if len(items) > 0 && items[0].sprites != nil { // whose bytes are those of one archive
		if err := sampleFile(hash, items[0].sprites.path); err != nil {
			return "", err
		}
	}
	for _, it := range items {
		_, _ = fmt.Fprintf(hash, "%q %d %x\n", it.Key(), it.Info.Frames, it.digest)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:16]), nil
}

// Key changes when a scanned set's videos, labels, groups or splits do, in any official split that an evaluation may
// average over. Moving the set leaves it as it is.
func (s *Set) Key(ctx context.Context) (string, error) {
	variants := []*Set{s}
	for split := 2; s.Asked.Split == 0 && split <= s.OfficialSplits; split++ {
		other, err := Load(ctx, s.source, LoadOptions{Options: Options{Split: split}}, work.Options{})
		if ctx.Err() != nil {
			return "", ctx.Err()
		} else if err == nil { // an evaluation that needs this split will say what is wrong with it
			variants = append(variants, other)
		}
	}
	hash := sha256.New()
	for _, v := range variants {
		contents, err := Contents(v.Items)
		if err != nil {
			return "", err
		}
		_, _ = fmt.Fprintf(hash, "%s %v %q %s\n", v.Layout, v.Asked, v.Classes, contents)
		for _, it := range v.Items {
			_, _ = fmt.Fprintf(hash, "%q %q %d\n", it.Group, it.Split, it.Label)
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:16]), nil
}

// And returns the videos of both.
func (s Seen) And(other Seen) Seen { return slices.Concat(s, other).With(nil) }
