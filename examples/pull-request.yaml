# A GitHub workflow that asks berth whether a pull request's release would come up. See docs/deploy.md.
name: Will it deploy?
on: pull_request
permissions:
  contents: read
  pull-requests: write
env:
  CHART: ./chart
  RELEASE: shop
  NAMESPACE: shop
jobs:
  simulate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 22 }
      - name: Install berth
        env:
          SOURCE: ${{ vars.BERTH_SOURCE }}
        run: npm install --prefix "$RUNNER_TEMP" "git+$SOURCE"
      - name: Simulate
        env:
          CREDENTIALS: ${{ secrets.KUBECONFIG }}
        run: |
          printenv CREDENTIALS > "$RUNNER_TEMP/kubeconfig"
          helm template "$RELEASE" "$CHART" -n "$NAMESPACE" --include-crds > release.yaml
          "$RUNNER_TEMP/node_modules/.bin/berth" simulate -f release.yaml -n "$NAMESPACE" --create-namespace \
            --kubeconfig "$RUNNER_TEMP/kubeconfig" -o markdown > report.md
      - name: Report
        if: always()
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.number }}
        run: |
          [ -s report.md ] || exit 0
          cat report.md >> "$GITHUB_STEP_SUMMARY"
          gh pr comment "$NUMBER" --body-file report.md --edit-last --create-if-none
