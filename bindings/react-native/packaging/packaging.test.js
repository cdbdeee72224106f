'use strict'

// The package as an app gets it from `npm pack`: found by the autolinkers, and whole enough to compile.

const assert = require('node:assert/strict')
const { execFile } = require('node:child_process')
const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')
const { after, before, test } = require('node:test')
const { promisify } = require('node:util')

const DEV = process.env.TENURE_DEV
const ROOT = path.resolve(__dirname, '../../..')
const TOOLS = `${DEV}/react-native-packaging/node_modules`
const MODULES = `${DEV}/react-native/node_modules`
const NITRO = `${MODULES}/react-native-nitro-modules`
const COMMON = `${MODULES}/react-native/ReactCommon`
const ZIG = `${DEV}/site/ziglang/lib/libc`
const LIBCXX = '/usr/lib/llvm-19/include/c++/v1'
const { globSync } = require(`${TOOLS}/fast-glob`)

const work = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'tenure-packaging-')))
const app = `${work}/app`
const installed = `${app}/node_modules/tenure`
const android = `${installed}/bindings/react-native/android`

async function run(cwd, command, ...args) {
  const env = { ...process.env, NODE_PATH: TOOLS }
  const ended = promisify(execFile)(command, args.flat(), { cwd, env })
  return (await ended.catch((error) => assert.fail(error.message + error.stdout))).stdout
}

function write(file, text) {
  fs.mkdirSync(path.dirname(file), { recursive: true })
  fs.writeFileSync(file, text)
}

const read = (file) => fs.readFileSync(file, 'utf8')
const find = (cwd, patterns, ignore = []) => globSync(patterns, { cwd, ignore, absolute: true })

before(async () => {
  fs.symlinkSync(MODULES, `${work}/node_modules`)
  write(`${app}/package.json`, '{ "name": "app", "private": true }')
  const [{ filename }] = JSON.parse(
    await run(ROOT, 'npm', 'pack', '--json', '--pack-destination', work),
  )
  await run(app, 'npm', 'install', '--prefer-offline', '--omit=optional', `${work}/${filename}`)
  const manifest = JSON.parse(read(`${app}/package.json`))
  manifest.dependencies['react-native'] = '*'
  write(`${app}/package.json`, JSON.stringify(manifest))
})

after(() => fs.rmSync(work, { recursive: true }))

test('an app installs it without building the addon, and resolves to the module', async () => {
  assert.ok(!fs.existsSync(`${installed}/bindings/node/build`))
  const found = await run(app, 'node', '-C', 'react-native', '-p', [
    'require.resolve("tenure/fast-tflite")',
  ])
  assert.equal(found.trim(), `${installed}/bindings/react-native/lib/index.js`)
  assert.ok(fs.existsSync(`${android}/consumer-rules.pro`))
})

function assertAndroid({ sourceDir, packageImportPath, packageInstance, libraryName }) {
  assert.equal(sourceDir, android)
  assert.equal(packageImportPath, 'import dev.tenure.TenurePackage;')
  assert.equal(packageInstance, 'new TenurePackage()')
  assert.equal(libraryName, undefined) // or the app would look for generated code
}

test("React Native's autolinking finds it", async () => {
  const config = JSON.parse(await run(app, `${TOOLS}/.bin/rnc-cli`, 'config'))
  const { platforms } = config.dependencies.tenure
  assertAndroid(platforms.android)
  assert.equal(platforms.ios.podspecPath, `${installed}/tenure.podspec`)
})

test("Expo's autolinking finds it", async () => {
  const linked = async (platform) => {
    const args = ['react-native-config', '--json', '--platform', platform]
    const config = JSON.parse(await run(app, `${TOOLS}/.bin/expo-modules-autolinking`, args))
    return config.dependencies.tenure.platforms[platform]
  }
  assertAndroid(await linked('android'))
  assert.equal((await linked('ios')).podspecPath, `${installed}/tenure.podspec`)
})

test("the podspec's sources compile for iOS, and its C links", async () => {
  const pod = JSON.parse(
    await run(installed, 'ruby', `${__dirname}/read_podspec.rb`, './tenure.podspec'),
  )
  const config = pod.pod_target_xcconfig
  const folder = (key) => JSON.parse(config[key]).replace('$(PODS_TARGET_SRCROOT)', installed)
  const sources = find(installed, pod.source_files, [pod.exclude_files])
  assert.ok(fs.existsSync(`${installed}/${pod.resource_bundles.tenure_privacy}`))
  const flags = [
    ...[`--target=arm64-apple-ios${pod.platforms.ios}`, '-nostdlibinc', '-Wall', '-Werror'],
    ...['-I', folder('HEADER_SEARCH_PATHS'), '-iquote', folder('USER_HEADER_SEARCH_PATHS')],
    ...['-idirafter', `${ZIG}/include/any-darwin-any`],
  ]

  // macOS's list of the system's symbols, in a form that this linker takes for iOS.
  const symbols = new Set(
    read(`${ZIG}/darwin/libSystem.tbd`).match(/\b(_[\w$]+|dyld_stub_binder)/g),
  )
  write(
    `${work}/libSystem.tbd`,
    `--- !tapi-tbd\n{ tbd-version: 4, targets: [arm64-ios], install-name: /usr/lib/libSystem.dylib,
      exports: [{ targets: [arm64-ios], symbols: [${[...symbols].join(', ')}] }] }\n...\n`,
  )
  await run(work, 'clang-19', flags, `-std=${config.GCC_C_LANGUAGE_STANDARD}`, [
    ...['-shared', '-nostdlib', '-fuse-ld=lld', '-o', 'core.dylib', `${work}/libSystem.tbd`],
    ...sources.filter((file) => file.endsWith('.c')),
  ])

  // As CocoaPods has them: Nitro's public headers in a folder, and the others by their bare names.
  for (const header of read(`${NITRO}/NitroModules.podspec`).match(/cpp\/\w+\/\w+\.hpp/g)) {
    write(`${work}/ios/NitroModules/${path.basename(header)}`, `#include "${NITRO}/${header}"`)
  }
  // Without Debian's switch, libc++ refuses what this version of iOS lacks.
  const site = read(`${LIBCXX}/__config_site`).replace(/.*NO_VENDOR_AVAILABILITY.*/, '')
  write(`${work}/ios/__config_site`, site)
  const folders = [`${work}/ios`, LIBCXX, `${COMMON}/jsi`, `${COMMON}/callinvoker`]
  flags.push(`-std=${config.CLANG_CXX_LANGUAGE_STANDARD}`)
  for (const each of [...folders, ...find(NITRO, 'cpp/*/*.hpp').map(path.dirname)]) {
    flags.push('-isystem', each)
  }
  write(`${work}/nitro.hpp`, '#include <NitroModules/HybridObject.hpp>')
  await run(work, 'clang-19', flags, '-fpch-instantiate-templates', 'nitro.hpp', '-o', 'nitro.pch')
  const check = (ending, ...more) =>
    run(
      work,
      'clang-19',
      flags,
      '-fsyntax-only',
      more,
      sources.filter((f) => f.endsWith(ending)),
    )
  await Promise.all([check('.cpp', '-include-pch', 'nitro.pch'), check('.mm', '-fobjc-arc')])
})

test('iOS names every function of TFLite that the core asks for', () => {
  const names = (file) =>
    new Set(read(`${installed}/${file}`).match(/(?<=[ ("])(TfLite|TFL)[A-Z]\w+(?=[,)"])/g))
  const asked = [...names('src/engines/tflite/api.h'), ...names('src/engines/tflite/delegates.c')]
  const named = names('bindings/react-native/ios/Platform.cpp')
  const absent = /Nnapi|GpuDelegateV2|XNNPackDelegateGetOptions/ // Android's, or newer than the pod
  assert.deepEqual(named, new Set(asked.filter((name) => !absent.test(name))))
})

test("Android's CMake file configures, and its own C++ compiles", async () => {
  const packages = {
    fbjni: ['fbjni', `${DEV}/maven/fbjni/prefab/modules/fbjni/include`],
    ReactAndroid: ['jsi', `${COMMON}/jsi`],
    'react-native-nitro-modules': ['NitroModules', NITRO],
  }
  const options = Object.entries(packages).map(([name, [module, headers]]) => {
    write(
      `${work}/prefab/${name}Config.cmake`,
      `add_library(${name}::${module} INTERFACE IMPORTED)
       target_include_directories(${name}::${module} INTERFACE "${headers}" /usr/include/android/nativehelper)`,
    )
    return `-D${name}_DIR=${work}/prefab`
  })
  await run(work, 'cmake', '-S', android, '-B', 'android', '-GNinja', options, [
    ...[
      '-DTENURE_SYSTEM=Android',
      '-DCMAKE_C_COMPILER=clang-19',
      '-DCMAKE_CXX_COMPILER=clang++-19',
    ],
    ...['-DCMAKE_BUILD_TYPE=Debug', '-DCMAKE_CXX_FLAGS=-stdlib=libc++ -Wall -Wextra -Werror'],
    '-DCMAKE_EXPORT_COMPILE_COMMANDS=ON',
  ])
  const { command } = JSON.parse(read(`${work}/android/compile_commands.json`)).find(
    ({ file }) => file === `${android}/src/main/cpp/Platform.cpp`,
  )
  await run(`${work}/android`, 'sh', '-c', `${command} -fsyntax-only`)
})

test('the example has the right types', async () => {
  fs.cpSync(`${__dirname}/../example`, app, { recursive: true, force: false })
  for (const name of ['react-native-vision-camera', 'react-native-vision-camera-resizer']) {
    fs.symlinkSync(`${DEV}/npm/${name}`, `${app}/node_modules/${name}`)
  }
  await run(app, `${DEV}/node/node_modules/.bin/tsc`, '--preserveSymlinks')
})

test("the manual's examples print what they say", async () => {
  const page = read(`${ROOT}/docs/react-native.md`)
  const examples = [...page.matchAll(/^```js\n((?:import .*\n)+)([^]*?)^```/gm)]
  const calls = examples.map(([, imports, body], i) => {
    write(`${work}/manual/${i}.js`, `${imports}export default async () => {${body}}`)
    return `await require('./${i}').default()`
  })
  write(`${work}/manual/manual.js`, `(async () => {${calls.join('\n')}})()`)
  fs.copyFileSync(`${DEV}/models/pose_landmark_heavy.tflite`, `${work}/manual/pose.tflite`)
  const printed = await run(ROOT, `${__dirname}/../dev`, 'run', `${work}/manual/manual.js`)
  assert.deepEqual(printed.trim().split('\n'), page.match(/(?<=\/\/ prints ).*/g))
})
