// Package hubtest has a hub for tests, and keeps them away from the real one and from the user's cache.
package hubtest

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// isolated gives the hub's variables for a test whose cache is under home. Empty ones count as not set.
func isolated(home string) map[string]string {
	variables := map[string]string{"HF_HOME": home, "HF_HUB_OFFLINE": "1"}
	for name := range strings.FieldsSeq(`HF_HUB_CACHE HUGGINGFACE_HUB_CACHE HF_ENDPOINT TRANSFORMERS_OFFLINE
		HF_TOKEN HUGGING_FACE_HUB_TOKEN HF_TOKEN_PATH HF_HUB_DISABLE_IMPLICIT_TOKEN
		HF_HUB_ETAG_TIMEOUT HF_HUB_DOWNLOAD_TIMEOUT`) {
		variables[name] = ""
	}
	return variables
}

// Isolate puts this process and its children offline, with no token and an empty cache under dir. It is for TestMain.
func Isolate(dir string) {
	for name, value := range isolated(filepath.Join(dir, "huggingface")) {
		_ = os.Setenv(name, value) // fails only for a malformed name
		if value == "" {
			_ = os.Unsetenv(name)
		}
	}
}

// Files are a model's contents, by name.
type Files map[string][]byte

// Request is one that the hub or its storage has had.
type Request struct {
	Method, File, Authorization string
	Storage                     bool
}

// Hub answers as the real one does: small files come from itself, and weights from a second host.
type Hub struct {
	*httptest.Server
	Storage *httptest.Server
	Cache   string // empty at first

	mu        sync.Mutex
	commits   map[string]string // by OWNER/NAME@REVISION
	files     map[string]Files  // by commit
	requests  []Request
	intercept func(http.ResponseWriter, *http.Request) bool
}

// New starts a hub, and points the test's variables at it and at an empty cache.
func New(t *testing.T) *Hub {
	home := t.TempDir()
	h := &Hub{Cache: filepath.Join(home, "hub"), commits: map[string]string{}, files: map[string]Files{}}
	routes, storage := http.NewServeMux(), http.NewServeMux()
	routes.HandleFunc("/{owner}/{name}/resolve/{revision}/{file}", h.resolve)
	routes.HandleFunc("/api/models/{owner}/{name}/revision/{revision}", h.info)
	storage.HandleFunc("/{commit}/{file}", h.store)
	h.Server, h.Storage = httptest.NewServer(h.logged(routes, false)), httptest.NewServer(h.logged(storage, true))
	t.Cleanup(h.Close)
	t.Cleanup(h.Storage.Close)
	variables := isolated(home)
	variables["HF_ENDPOINT"], variables["HF_HUB_OFFLINE"] = h.URL, ""
	for name, value := range variables {
		t.Setenv(name, value)
		if value == "" {
			_ = os.Unsetenv(name)
		}
	}
	return h
}

// Publish makes the files a revision of the model OWNER/NAME, and gives their commit. A revision may be a commit.
func (h *Hub) Publish(repo, revision string, files Files) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	commit := revision
	if len(revision) != 2*sha1.Size {
		commit = fmt.Sprintf("%x", sha1.Sum(fmt.Append(nil, repo, len(h.files))))
	}
	h.commits[repo+"@"+revision], h.commits[repo+"@"+commit], h.files[commit] = commit, commit, files
	return commit
}

// Intercept shows every later request to answer first, which reports whether it has answered. Nil ends that.
func (h *Hub) Intercept(answer func(http.ResponseWriter, *http.Request) bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.intercept = answer
}

// Requests gives those since it was last called.
func (h *Hub) Requests() []Request {
	h.mu.Lock()
	defer h.mu.Unlock()
	requests := h.requests
	h.requests = nil
	return requests
}

// Hash is the hub's hash of a file, and the name of its blob.
func Hash(file string, contents []byte) string {
	if isLarge(file) {
		return fmt.Sprintf("%x", sha256.Sum256(contents))
	}
	return fmt.Sprintf("%x", sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(contents), contents)))
}

func isLarge(file string) bool { return path.Ext(file) == ".safetensors" || path.Ext(file) == ".bin" }

func (h *Hub) logged(next http.Handler, storage bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		request := Request{r.Method, path.Base(r.URL.Path), r.Header.Get("Authorization"), storage}
		h.mu.Lock()
		h.requests = append(h.requests, request)
		intercept := h.intercept
		h.mu.Unlock()
		if intercept == nil || !intercept(w, r) {
			next.ServeHTTP(w, r)
		}
	}
}

func refuse(w http.ResponseWriter, status int, code string) {
	w.Header().Set("X-Error-Code", code)
	w.WriteHeader(status)
}

// find gives the commit that a request is for, or else refuses the request and gives "".
func (h *Hub) find(w http.ResponseWriter, r *http.Request) (string, Files) {
	h.mu.Lock()
	defer h.mu.Unlock()
	repo := r.PathValue("owner") + "/" + r.PathValue("name")
	commit := h.commits[repo+"@"+r.PathValue("revision")]
	switch {
	case commit != "":
	case h.commits[repo+"@main"] != "":
		refuse(w, http.StatusNotFound, "RevisionNotFound")
	default:
		refuse(w, http.StatusUnauthorized, "RepoNotFound")
	}
	return commit, h.files[commit]
}

func (h *Hub) resolve(w http.ResponseWriter, r *http.Request) {
	commit, files := h.find(w, r)
	if commit == "" {
		return
	}
	file := r.PathValue("file")
	contents, found := files[file]
	w.Header().Set("X-Repo-Commit", commit)
	switch {
	case !found:
		refuse(w, http.StatusNotFound, "EntryNotFound")
	case isLarge(file):
		w.Header().Set("X-Linked-Etag", strconv.Quote(Hash(file, contents)))
		w.Header().Set("X-Linked-Size", strconv.Itoa(len(contents)))
		http.Redirect(w, r, h.Storage.URL+"/"+commit+"/"+file+"?signature=secret", http.StatusFound)
	default:
		send(w, Hash(file, contents), contents)
	}
}

func (h *Hub) store(w http.ResponseWriter, r *http.Request) {
	h.mu.Lock()
	contents := h.files[r.PathValue("commit")][r.PathValue("file")]
	h.mu.Unlock()
	send(w, "the-storage-has-its-own", contents)
}

func send(w http.ResponseWriter, etag string, contents []byte) {
	w.Header().Set("ETag", strconv.Quote(etag))
	w.Header().Set("Content-Length", strconv.Itoa(len(contents)))
	_, _ = w.Write(contents)
}

func (h *Hub) info(w http.ResponseWriter, r *http.Request) {
	commit, files := h.find(w, r)
	if commit == "" {
		return
	}
	var listed []map[string]string
	for file := range files {
		listed = append(listed, map[string]string{"rfilename": file})
	}
	_ = json.NewEncoder(w).Encode(map[string]any{
		"sha": commit, "siblings": listed, "cardData": map[string]string{"license": "apache-2.0"},
	})
}
