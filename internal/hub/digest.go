// The two hashes by which the hub knows a file.

package hub

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"regexp"
)

// digest is in hexadecimal: the SHA-256 of a file in Git LFS, or Git's own hash of any other.
type digest string

var digestPattern = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

func (d digest) valid() bool { return digestPattern.MatchString(string(d)) }

func (d digest) isGit() bool { return len(d) == 2*sha1.Size }

// alike gives the file's hash, of the same kind as d.
func (d digest) alike(path string) (digest, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	h := sha256.New()
	if d.isGit() {
		h = sha1.New()
		_, _ = fmt.Fprintf(h, "blob %d\x00", info.Size())
	}
	_, err = io.Copy(h, file)
	return digest(hex.EncodeToString(h.Sum(nil))), err
}

// verify gives ErrDamaged unless the file has all of the hashes. Empty ones are left out.
func verify(path string, hashes ...digest) error {
	checked := map[digest]bool{"": true}
	for _, want := range hashes {
		if checked[want] {
			continue
		}
		checked[want] = true
		got, err := want.alike(path)
		if err != nil {
			return err
		}
		if got != want {
			return wrongHash(got, want)
		}
	}
	return nil
}

func wrongHash(got, want digest) error {
	return fmt.Errorf("%w: its hash is %.12s, and should be %.12s", ErrDamaged, got, want)
}
