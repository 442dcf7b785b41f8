// One model's folder in the cache that Python's huggingface_hub also uses:
//
//	blobs/HASH                   a file's contents
//	snapshots/COMMIT/FILE        a link to its blob; or the contents, in a cache that was copied or has no links
//	refs/BRANCH                  a commit
//	trees/COMMIT.json            all the commit's files, with their hashes; only Python writes this
//	.cate-hashes-1/COMMIT/FILE   the hash of a file that is not a link; only cate reads and writes this
//	../.locks/FOLDER/HASH.lock   held while that blob is downloaded

package hub

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
)

const lockPeriod = 50 * time.Millisecond

// cache is a folder models--OWNER--NAME.
type cache string

func cacheOf(root, repo string) cache {
	return cache(filepath.Join(root, "models--"+strings.ReplaceAll(repo, "/", "--")))
}

func (c cache) path(parts ...string) string { return filepath.Join(string(c), filepath.Join(parts...)) }

func (c cache) blob(hash digest) string { return c.path("blobs", string(hash)) }

func (c cache) snapshot(commit string) snapshot { return snapshot{c, commit} }

// commitOf gives the commit that a branch or a tag was last seen at, or "".
func (c cache) commitOf(revision string) string {
	text, _ := os.ReadFile(c.path("refs", revision))
	commit := strings.TrimSpace(string(text))
	if !commitPattern.MatchString(commit) {
		return ""
	}
	return commit
}

// lock waits for any other process that is downloading the blob, and calls waiting if there is one.
func (c cache) lock(ctx context.Context, hash digest, waiting func()) (unlock func(), err error) {
	root, folder := filepath.Split(string(c))
	dir := filepath.Join(root, ".locks", folder)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, unwritable(err)
	}
	lock := flock.New(filepath.Join(dir, string(hash)+".lock"), flock.SetPermissions(0o664))
	// Some file systems have no locks. That costs only a second download, since each has a temporary file of its own.
	held, err := lock.TryLock()
	if err == nil && !held {
		waiting()
		_, _ = lock.TryLockContext(ctx, lockPeriod)
	}
	if ctx.Err() != nil {
		_ = lock.Close()
		return nil, context.Cause(ctx)
	}
	return func() { _ = lock.Close() }, nil
}

func unwritable(err error) error {
	return fmt.Errorf("cannot write to the hub's cache, which HF_HOME can move: %w", err)
}

func writeSmall(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return renameio.WriteFile(path, []byte(text), 0o666)
}

// snapshot is the files of one commit.
type snapshot struct {
	cache  cache
	commit string
}

func (s snapshot) dir() string { return s.cache.path("snapshots", s.commit) }

func (s snapshot) path(file string) string { return filepath.Join(s.dir(), file) }

func (s snapshot) has(file string) bool { return isFile(s.path(file)) }

func (s snapshot) link(file string, hash digest) error {
	if err := os.MkdirAll(s.dir(), 0o777); err != nil {
		return err
	}
	if renameio.Symlink(filepath.Join("..", "..", "blobs", string(hash)), s.path(file)) == nil {
		return nil
	}
	s.noteHash(file, hash)
	return os.Rename(s.cache.blob(hash), s.path(file)) // as Python does on a file system without links
}

func (s snapshot) hashNote(file string) string { return s.cache.path(".cate-hashes-1", s.commit, file) }

// noteHash lets a file that is not a link be verified without the hub.
func (s snapshot) noteHash(file string, hash digest) {
	_ = writeSmall(s.hashNote(file), string(hash)) // in a cache that cannot be written, the hub is asked again
}

// notedHash is what noteHash was told, or "".
func (s snapshot) notedHash(file string) digest {
	text, _ := os.ReadFile(s.hashNote(file))
	if !digest(text).valid() {
		return ""
	}
	return digest(text)
}

// linkedHash is the name of the blob that path is a link to, or "".
func linkedHash(path string) digest {
	target, _ := os.Readlink(path)
	hash := digest(filepath.Base(target))
	if !hash.valid() || filepath.Base(filepath.Dir(target)) != "blobs" {
		return ""
	}
	return hash
}

// tree gives the hash of each of the commit's files. It is empty if the cache has no such list.
func (s snapshot) tree() map[string]digest {
	var stored struct {
		Files map[string]struct {
			Git digest `json:"blob_id"`
			LFS digest `json:"lfs_sha256"`
		}
	}
	text, _ := os.ReadFile(s.cache.path("trees", s.commit+".json"))
	if json.Unmarshal(text, &stored) != nil {
		return nil
	}
	hashes := map[string]digest{}
	for name, file := range stored.Files {
		hashes[name] = cmp.Or(file.LFS, file.Git)
	}
	return hashes
}

// errNoHash is a plain file of a snapshot, whose hash only the hub can tell.
var errNoHash = errors.New("the cache does not have its hash")

// verify checks a file against what the cache knows of it.
func (s snapshot) verify(file string) error {
	path := s.path(file)
	want := cmp.Or(s.tree()[file], linkedHash(path), s.notedHash(file))
	if want != "" {
		return verify(path, want)
	}
	return s.cache.verifyCopy(path)
}

// verifyCopy checks that a file is the same as some blob, as it is in a cache that was copied without its links.
func (c cache) verifyCopy(path string) error {
	blobs, _ := os.ReadDir(c.path("blobs"))
	found := map[bool]digest{} // the file's hash, by whether it is Git's
	for _, blob := range blobs {
		hash := digest(blob.Name())
		if !hash.valid() {
			continue
		}
		if found[hash.isGit()] == "" {
			got, err := hash.alike(path)
			if err != nil {
				return err
			}
			found[hash.isGit()] = got
		}
		if found[hash.isGit()] == hash {
			return nil
		}
	}
	if len(found) > 0 {
		return fmt.Errorf("%w: it is none of the files that were downloaded", ErrDamaged)
	}
	return errNoHash
}
