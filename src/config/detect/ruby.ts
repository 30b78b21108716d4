import type { Detected, Manifests } from './manifests.ts';

const LOAD_TESTS = `'Dir["test/**/{test_*,*_test}.rb"].sort.each { |file| require "./#{file}" }'`;

export function detectRuby(project: Manifests): Detected | undefined {
  const isBundled = project.has('Gemfile');
  if (!isBundled && project.files(/^(Rakefile|[^/]+\.gemspec)$/).length === 0) return undefined;
  const gates = [
    ...(project.files(/^spec\/.*_spec\.rb$/).length > 0 ? ['rspec'] : []),
    ...(project.files(/^test\/(.*\/)?(test_(?!helper)[^/]*|[^/]*_test)\.rb$/).length > 0 ? [unitTests(project)] : []),
  ];
  // A Gemfile without tests often serves only a project's documentation or its releases.
  if (gates.length === 0) return undefined;
  if (!isBundled) return { setup: [], verify: gates };
  return { setup: ['bundle install'], verify: gates.map((gate) => `bundle exec ${gate}`) };
}

function unitTests(project: Manifests): string {
  if (project.has('bin/rails')) return 'ruby bin/rails test';
  const hasTask = /TestTask\.(new|create)\b(?!\(? *[:'"](?!test\b))|task\(? *:?["']?test\b/.test(
    project.text('Rakefile'),
  );
  return hasTask ? 'rake test' : `ruby -Ilib -Itest -e ${LOAD_TESTS}`;
}
