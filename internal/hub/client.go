// Asking the hub about files. go-huggingface's own requests of this kind follow redirects, and so lose the hash that
// comes with the redirect; they also have no time limit, and give errors that cannot be told apart.

package hub

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	hf "github.com/gomlx/go-huggingface/hub"
)

const (
	connectTimeout = 5 * time.Second
	briefTimeout   = 3 * time.Second // for an answer that the work can do without
	mostRedirects  = 10
	largestInfo    = 16 << 20
)

// errNoFile is a 404 for one file. Not every mirror says whether it is the file or the model that is missing.
var errNoFile = errors.New("404 Not Found")

// client speaks to the hub about one model.
type client struct {
	environment
	repo string
	http *http.Client

	down error // once set, the answer to every question: a dead hub is waited for only once
}

func newClient(e environment, repo string) *client {
	c := &client{environment: e, repo: repo, http: &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
			TLSHandshakeTimeout: connectTimeout,
			DisableCompression:  true, // so that Content-Length is the file's size
		},
	}}
	if e.offline {
		c.down = fmt.Errorf("%w: offline mode is on (HF_HUB_OFFLINE)", ErrUnreachable)
	}
	return c
}

// remote is what the hub says of a file.
type remote struct {
	commit  string
	hash    digest
	size    int // 0 if not stated
	address *url.URL
}

// stat asks about a file.
func (c *client) stat(ctx context.Context, revision, file string, patience time.Duration) (remote, error) {
	if c.down != nil {
		return remote{}, c.down
	}
	address := fmt.Sprintf("%s/%s/resolve/%s/%s", c.endpoint, c.repo, url.PathEscape(revision), file)
	r, err := c.locate(ctx, http.MethodHead, address, patience)
	switch {
	case err != nil:
	case r.hash == "" || r.commit == "" && !commitPattern.MatchString(revision):
		err = fmt.Errorf("%w: %s does not answer as a hub does", ErrUnreachable, r.address.Host)
	case !r.hash.valid() || r.commit != "" && !commitPattern.MatchString(r.commit): // both become names in the cache
		stated := c.quote(r.commit + " " + string(r.hash))
		err = fmt.Errorf("%w: the hub's commit and hash are not both hashes: %q", ErrDamaged, stated)
	}
	if IsUnavailable(err) && !errors.Is(err, errNoFile) {
		c.down = err
	}
	return r, err
}

// locate follows redirects until it has the file, or its hash and an address on another host. It reads no contents.
func (c *client) locate(ctx context.Context, method, address string, patience time.Duration) (remote, error) {
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var r remote
	for range mostRedirects {
		response, err := c.request(limited, method, address)
		switch {
		case err == nil:
		case ctx.Err() != nil:
			return r, context.Cause(ctx)
		case limited.Err() != nil:
			return r, fmt.Errorf("%w: no answer in %v", ErrUnreachable, patience)
		default:
			return r, c.unreachable(err)
		}
		_ = response.Body.Close()
		r.note(response)
		if response.StatusCode == http.StatusOK {
			r.address = response.Request.URL
			return r, nil
		}
		r.address, err = response.Location()
		if err != nil || response.StatusCode/100 != 3 {
			return r, c.refusal(response)
		}
		if r.hash != "" && !c.isEndpoint(r.address) {
			return r, nil
		}
		address = r.address.String()
	}
	return r, fmt.Errorf("%w: more than %d redirects", ErrUnreachable, mostRedirects)
}

// note keeps the first word on each detail, since a storage host's ETag is not the hub's hash.
func (r *remote) note(response *http.Response) {
	h := response.Header
	hash, size := h.Get(hf.HeaderXLinkedETag), h.Get(hf.HeaderXLinkedSize)
	if response.StatusCode == http.StatusOK {
		hash, size = cmp.Or(hash, h.Get("ETag")), cmp.Or(size, h.Get("Content-Length"))
	}
	bytes, _ := strconv.Atoi(size)
	r.commit = cmp.Or(r.commit, h.Get(hf.HeaderXRepoCommit))
	r.hash = cmp.Or(r.hash, digest(strings.Trim(strings.TrimPrefix(hash, "W/"), `"`)))
	r.size = cmp.Or(r.size, max(bytes, 0))
}

func (c *client) request(ctx context.Context, method, address string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err != nil {
		return nil, err
	}
	if token := c.tokenFor(request.URL); token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	return c.http.Do(request)
}

func (c *client) isEndpoint(address *url.URL) bool {
	endpoint, err := url.Parse(c.endpoint)
	return err == nil && address.Scheme == endpoint.Scheme && strings.EqualFold(address.Host, endpoint.Host)
}

// tokenFor is stricter than net/http, which would pass the token on to another port or a subdomain.
func (c *client) tokenFor(address *url.URL) string {
	if !c.isEndpoint(address) {
		return ""
	}
	return c.token
}

func (c *client) refusal(response *http.Response) error {
	status, code := response.StatusCode, response.Header.Get("X-Error-Code")
	text := fmt.Sprintf("%d %s", status, http.StatusText(status))
	switch {
	case code == "GatedRepo":
		return fmt.Errorf("%w (%s): it is gated: accept its terms on its page, and set HF_TOKEN", ErrRefused, text)
	case code == "RevisionNotFound":
		return fmt.Errorf("%w (%s): it has no such branch, tag or commit", ErrRefused, text)
	case status == http.StatusNotFound && code != "RepoNotFound":
		return fmt.Errorf("%w (%w): there is no such model, or it has no such file", ErrRefused, errNoFile)
	case status/100 != 4 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout:
		return fmt.Errorf("%w: %s answers %s", ErrUnreachable, response.Request.URL.Host, text)
	case c.token == "":
		return fmt.Errorf("%w (%s): check the name, and set HF_TOKEN if it is private or gated", ErrRefused, text)
	}
	return fmt.Errorf("%w (%s): check the name, and that your token is valid and may read it", ErrRefused, text)
}

// unreachable explains a failed request without its address, which may hold a signature.
func (c *client) unreachable(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	return fmt.Errorf("%w: %s", ErrUnreachable, c.quote(err.Error()))
}

// quote makes text that a server may have written fit for a message: one short line, without the token.
func (c *client) quote(text string) string {
	if c.token != "" {
		text = strings.ReplaceAll(text, c.token, "[token]")
	}
	return fmt.Sprintf("%.200s", strings.Join(strings.Fields(text), " "))
}

// info gives what the hub says of the model, such as its licence. It is empty if the hub does not answer.
func (c *client) info(ctx context.Context, commit string) (info hf.RepoInfo) {
	ctx, cancel := context.WithTimeout(ctx, briefTimeout)
	defer cancel()
	address := fmt.Sprintf("%s/api/models/%s/revision/%s", c.endpoint, c.repo, commit)
	response, err := c.request(ctx, http.MethodGet, address)
	if err != nil {
		return info
	}
	defer func() { _ = response.Body.Close() }()
	if json.NewDecoder(io.LimitReader(response.Body, largestInfo)).Decode(&info) != nil {
		return hf.RepoInfo{}
	}
	return info
}
