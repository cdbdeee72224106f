# A thin front for CMake and scripts/. Each target leaves build/tenure and build/libtenure.so.
BUILD ?= build
JOBS ?= $(shell nproc)

.PHONY: all demo test lint bench clean

all:
	cmake -S . -B $(BUILD) --log-level=WARNING
	cmake --build $(BUILD) -j $(JOBS)

demo: all
	scripts/demo $(BUILD)

test lint bench: all
	scripts/$@

clean:
	rm -rf $(BUILD)
