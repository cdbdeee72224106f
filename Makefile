# A thin front for CMake and scripts/. It leaves build/tenure and build/libtenure.so.
BUILD ?= build
JOBS ?= $(shell nproc)

.PHONY: all demo dist test lint bench coverage soak long fuzz clean

all:
	cmake -S . -B $(BUILD) --log-level=WARNING
	cmake --build $(BUILD) -j $(JOBS)

demo: all
	scripts/demo $(BUILD)

# Prebuilt packages, for the PLATFORMS of scripts/dist/platforms.toml that are named, or for all.
dist:
	scripts/dist/dev build $(PLATFORMS)

test lint bench coverage soak: all
	scripts/$@

# Every test with its full counts: a million runs, 10,000 rounds.
long: all
	TENURE_LONG=1 scripts/test

fuzz:
	scripts/setup
	scripts/fuzz 600

clean:
	rm -rf $(BUILD) dist
