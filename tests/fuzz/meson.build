# Each target's code, and the suite that replays its saved inputs.
fuzz_targets = {
  'settings': [shared_code_dep, 'library'],
  'escaping': [shared_code_dep, 'library'],
  'figures': [shared_code_dep, 'library'],
}
if tool_found
  fuzz_targets += {'snapshot': [tool_dep, 'tool'], 'formula': [tool_dep, 'tool']}
endif

foreach name, target : fuzz_targets
  if '-fsanitize=fuzzer-no-link' in get_option('cpp_args')
    executable(
      'fuzz-' + name,
      name + '.cpp',
      include_directories: '..',
      dependencies: target[0],
      link_args: '-fsanitize=fuzzer',
    )
  endif
  test(
    'replay-' + name,
    executable(
      'replay-' + name,
      name + '.cpp',
      'replay.cpp',
      cpp_args: '-DTARGET="@0@"'.format(name),
      dependencies: [runner_dep, target[0]],
    ),
    suite: target[1],
    kwargs: check_test,
  )
endforeach
