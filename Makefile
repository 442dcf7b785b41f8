# Each target gets what it needs first (scripts/need.sh). docs/install.md describes them.

export GOTOOLCHAIN := go1.27.3
export GOEXPERIMENT := simd
export CGO_ENABLED := 1

# A Go that scripts/need.sh had to fetch is in .tools/bin.
GO := PATH="$(CURDIR)/.tools/bin:$$PATH" go
VERSION ?= $(patsubst v%,%,$(shell git describe --tags --always --dirty 2>/dev/null || echo unknown))
GOLANGCI_VERSION := v2.16.0
GOLANGCI := .tools/golangci-lint-$(GOLANGCI_VERSION)-$(GOTOOLCHAIN)/golangci-lint

# Sets $python to an interpreter that has the reference packages: PYTHON if it does, or else one under .tools/.
FIND_PYTHON := python=$$(scripts/python.sh "$(PYTHON)")

.PHONY: build demo test race lint test-interop bench dist clean need-build need-test need-dist

build: need-build
	$(GO) build -ldflags '-X main.version=$(VERSION)' -o bin/cate ./cmd/cate

demo: build
	bin/cate demo

test: need-test
	$(GO) test ./...

race: need-test
	$(GO) test -race -short -timeout 30m . ./cmd/... ./internal/... ./test/extend/...

lint: need-build $(GOLANGCI)
	$(GO) vet ./...
	PATH="$(CURDIR)/.tools/bin:$$PATH" $(GOLANGCI) run
	$(FIND_PYTHON) && scripts/lint-python.sh "$$python"

test-interop: need-test
	$(FIND_PYTHON) && CATE_PYTHON="$$python" $(GO) test -count=1 ./test/interop/...

bench: build
	$(FIND_PYTHON) && "$$python" bench/compare.py bin/cate $(BENCH)

dist: need-dist .tools/ffmpeg/share/LICENSE.md
	PATH="$(CURDIR)/.tools/bin:$$PATH" scripts/dist.sh '$(VERSION)' .tools/ffmpeg

clean:
	rm -rf bin dist

need-build need-test need-dist:
	@scripts/need.sh $(@:need-%=%)

# A ready-made golangci-lint refuses a module that is newer than the Go which built it.
$(GOLANGCI): | need-build
	GOBIN="$(CURDIR)/$(@D)" $(GO) install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_VERSION)

.tools/ffmpeg/share/LICENSE.md: scripts/build-ffmpeg.sh | need-dist
	scripts/build-ffmpeg.sh .tools/ffmpeg
