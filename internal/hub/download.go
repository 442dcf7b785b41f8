// One file's bytes, from the hub to the cache.

package hub

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	hf "github.com/gomlx/go-huggingface/hub"
)

// download puts a file at path, but only if it has the hub's hash and any pin. Progress hears of the bytes so far.
func (c *client) download(ctx context.Context, r remote, pin digest, path string, progress func(int, int)) error {
	defer removeLeftovers(path, time.Now())
	pending := path + ".cate-" + rand.Text() + ".incomplete"
	defer func() { _ = os.Remove(pending) }()
	if err := c.transfer(ctx, r, pending, progress); err != nil {
		return err
	}
	if err := verify(pending, r.hash, pin); err != nil {
		return fmt.Errorf("the download was thrown away, as it is %w", err)
	}
	return os.Rename(pending, path)
}

// removeLeftovers removes what killed processes had downloaded of a blob: the parts that have not grown since a time.
func removeLeftovers(blob string, since time.Time) {
	dir, name := filepath.Split(blob)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && strings.HasPrefix(entry.Name(), name+".cate-") && info.ModTime().Before(since) {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

// transfer adds a limit on silence, and one on size, to go-huggingface's download.
func (c *client) transfer(ctx context.Context, r remote, path string, progress func(done, total int)) error {
	if c.tokenFor(r.address) != "" {
		// The library lets a redirect take the token along, so make sure that a GET meets none from the endpoint.
		final, err := c.locate(ctx, http.MethodGet, r.address.String(), c.stall)
		if err != nil {
			return err
		}
		r.address = final.address
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	watchdog := time.AfterFunc(c.stall, func() {
		stop(fmt.Errorf("%w: the download stalled for %v (HF_HUB_DOWNLOAD_TIMEOUT)", ErrUnreachable, c.stall))
	})
	defer watchdog.Stop()

	var received, expected int
	manager := hf.New(c.repo).WithAuth(c.tokenFor(r.address)).GetDownloadManager()
	err := manager.Download(ctx, r.address.String(), path, func(done, total int64) {
		watchdog.Reset(c.stall)
		received, expected = int(done), max(r.size, int(total))
		if r.size > 0 && received > r.size {
			stop(fmt.Errorf("the download is %w: it is longer than its %d bytes", ErrDamaged, r.size))
		} else if expected > 0 {
			progress(received, expected)
		}
	})
	local, isLocal := errors.AsType[*fs.PathError](err)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err == nil:
		return nil
	case isLocal:
		return unwritable(local)
	case received > 0 || expected > 0:
		return fmt.Errorf("%w: the download was cut short, after %d of %d bytes", ErrUnreachable, received, expected)
	}
	return c.unreachable(err)
}
