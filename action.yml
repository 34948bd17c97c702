name: Install testrig
description: Puts a release of testrig on PATH, once its checksum matches
branding:
  icon: check-circle
  color: green

inputs:
  version:
    description: The release, such as 0.1.0. It is the action's own version by default.
    required: false
  sha256:
    description: The SHA-256 of the release's file SHA256SUMS. With it, a release that was replaced is refused.
    required: false
  url:
    description: The folder that has the release's files, if it is not the release in the action's repository.
    required: false

runs:
  using: composite
  steps:
    - shell: bash
      env:
        VERSION: ${{ inputs.version }}
        SHA256: ${{ inputs.sha256 }}
        URL: ${{ inputs.url }}
        # It is empty where the action is used by a path in its own repository.
        REPOSITORY: ${{ github.action_repository || github.repository }}
      run: |
        version=${VERSION:-$("$GITHUB_ACTION_PATH/packaging/version")}
        url=${URL:-$GITHUB_SERVER_URL/$REPOSITORY/releases/download/v${version#v}}
        "$GITHUB_ACTION_PATH/packaging/install" "$url" "$RUNNER_TEMP/testrig" "$SHA256"
        echo "$RUNNER_TEMP/testrig" >>"$GITHUB_PATH"
