# `make help` lists the targets.
.DEFAULT_GOAL := build
.PHONY: help build test lint bench bench-vs conformance stories plans oracle fuzz api dist

FUZZTIME ?= 5m

help:
	@grep -hE '^[a-z-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | expand -t 14

build: ## Build bin/podfit
	go build -trimpath -o bin/podfit ./cmd/podfit

test: ## Run the Go tests
	go test ./...

lint: ## Run go vet and golangci-lint
	go vet ./...
	golangci-lint run

bench: ## Run the Go benchmarks
	go test -p 1 -run '^$$' -bench . ./...

bench-vs: ## Race the kube-scheduler in KUBEBUILDER_ASSETS; ARGS='-workloads plain -pods 200' does less
	go run ./internal/harness/cmd/benchvs $(ARGS)

conformance: ## Compare with the kube-scheduler in KUBEBUILDER_ASSETS; ARGS='-seed 7 -cases 500' does more
	go run ./internal/harness/cmd/conformance $(ARGS)

stories: ## Hold the checks and fixes against the controllers in KUBEBUILDER_ASSETS; ARGS='-seed 7 -stories 300' does more
	go run ./internal/harness/cmd/stories $(ARGS)

plans: ## Carry out plans and upgrades on the controllers in KUBEBUILDER_ASSETS; ARGS='-seed 7 -plans 50' does more
	go run ./internal/harness/cmd/plans $(ARGS)

oracle: ## Hold 1.35 to 1.38 against their k8s.io/component-helpers; fetches a newer Go if one needs it
	go test ./internal/oracle -count=1 -releases v0.35.0,v0.36.2,v0.37.4,v0.38.0

fuzz: ## Run each fuzz target for FUZZTIME
	.ci/fuzz $(FUZZTIME)

api: ## Record the public Go API, at a release
	.ci/api record

dist: ## Build the release archives in dist/
	.ci/dist

.PHONY: playground web-build web-test web-bench

wasm/node_modules/.package-lock.json: wasm/package-lock.json
	cd wasm && npm ci --no-audit --no-fund

web-build: wasm/node_modules/.package-lock.json ## Build the playground in wasm/site and the npm package in wasm/dist
	cd wasm && npm run build

playground: web-build ## Build the playground and serve it on loopback, at PORT or 8080
	cd wasm && npm run serve

web-test: web-build ## Lint and test the npm package and the playground; needs Chromium and Firefox
	cd wasm && npm run lint && npm test

web-bench: web-build ## Measure the playground's size and speed; needs Chromium
	cd wasm && npm run bench
