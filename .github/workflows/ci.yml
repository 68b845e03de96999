name: CI

on:
  pull_request:
  push:
    branches: [main]
    tags: ["v*"]

permissions:
  contents: read

env:
  # The rust-version of Cargo.toml, so that the oldest supported compiler is the tested one.
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  test:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        kafka: ["4.4.0", "3.9.2"]
    env:
      KAFKA_VERSION: ${{ matrix.kafka }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cargo/registry
            target
          key: ${{ matrix.kafka }}-${{ hashFiles('Cargo.lock') }}
      - run: .ci/run

  archive:
    if: github.ref_type == 'tag'
    needs: test
    strategy:
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: scripts/release "$GITHUB_REF_NAME"
      - if: runner.os == 'Linux'
        run: |
          scripts/check-install archive deb image
          docker build --tag kcg .
          docker run --rm kcg --version
          docker run --rm --volume "$PWD/target/dist/image/usr/bin/kcg:/kcg:ro" alpine:3 /kcg --version
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: |
            target/dist/*.tar.gz*
            target/dist/*.deb*

  release:
    needs: archive
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --notes "See CHANGELOG.md." ./*.tar.gz* ./*.deb*
        env:
          GH_TOKEN: ${{ github.token }}
