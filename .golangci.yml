version: "2"

run:
  tests: true

linters:
  default: standard
  enable:
    - copyloopvar
    - errorlint
    - gocritic
    - lll
    - misspell # with no locale, it accepts both UK and US spelling
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    lll:
      line-length: 120
      tab-width: 4
    gocritic:
      disabled-checks:
        - captLocal # N, T, H, W and C name a tensor's axes
        - dupSubExpr # fires on the code that cgo generates
  exclusions:
    presets:
      - std-error-handling # Close, Remove and printing

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
