import { useCallback, useEffect, useMemo, useState } from 'react'
import { AppState, Platform, StyleSheet, Text, View } from 'react-native'
import { Camera, type Frame, useCameraPermission, useFrameOutput } from 'react-native-vision-camera'
import { useResizer } from 'react-native-vision-camera-resizer'
import { scheduleOnRN } from 'react-native-worklets'
import { followAppState, memory, type TenureError, useTensorflowModel } from 'tenure/fast-tflite'

// MediaPipe's pose model takes a square, and gives x, y and three more numbers for each landmark.
const SIDE = 256
const LANDMARKS = 39
const ON_THE_BODY = 33
const DELEGATE = Platform.OS === 'ios' ? 'core-ml' : 'android-gpu'

type Point = { x: number; y: number } // from 0 to 1

followAppState(AppState)

export default function App() {
  const { hasPermission, requestPermission } = useCameraPermission()
  const { isActive, figures } = useResidentMemory()
  const { output, points, status } = usePose()

  useEffect(() => {
    if (!hasPermission) requestPermission()
  }, [hasPermission, requestPermission])

  return (
    <View style={styles.screen}>
      <View style={styles.square}>
        {hasPermission && (
          <Camera
            style={StyleSheet.absoluteFill}
            device="back"
            resizeMode="cover"
            isActive={isActive}
            outputs={[output]}
          />
        )}
        {points.map(({ x, y }, i) => (
          <View key={i} style={[styles.dot, { left: `${100 * x}%`, top: `${100 * y}%` }]} />
        ))}
      </View>
      <Text style={styles.text}>{status}</Text>
      {Object.entries(figures).map(([moment, bytes]) => (
        <Text key={moment} style={styles.text}>
          {moment}: {Math.round(bytes / 2 ** 20)} MiB
        </Text>
      ))}
    </View>
  )
}

function usePose() {
  const pose = useTensorflowModel(require('./pose_landmark_heavy.tflite'), [DELEGATE])
  const { resizer, error } = useResizer({
    width: SIDE,
    height: SIDE,
    channelOrder: 'rgb',
    dataType: 'float32',
    scaleMode: 'cover',
    pixelLayout: 'interleaved',
  })
  const [points, setPoints] = useState<Point[]>([])
  const buffers = useMemo(() => [new ArrayBuffer(4 * 5 * LANDMARKS), new ArrayBuffer(4)], [])
  const { model } = pose

  const onFrame = useCallback(
    (frame: Frame) => {
      'worklet'
      let resized
      try {
        if (!model || !resizer) return
        resized = resizer.resize(frame)
        // The mask and the heat map are large, and are not asked for.
        model.runSync([resized.getPixelBuffer()], { outputs: [...buffers, null, null, null] })
        const [numbers, [confidence]] = buffers.map((buffer) => new Float32Array(buffer))
        const found = Array.from({ length: confidence > 0.5 ? ON_THE_BODY : 0 }, (_, i) => ({
          x: numbers[5 * i] / SIDE,
          y: numbers[5 * i + 1] / SIDE,
        }))
        scheduleOnRN(setPoints, found)
      } catch (failure) {
        // A last frame may come after the app has left the screen.
        const { code } = failure as TenureError
        if (code !== 'TN_SUSPENDED' && code !== 'TN_DISPOSED') throw failure
      } finally {
        resized?.dispose()
        frame.dispose()
      }
    },
    [model, resizer, buffers],
  )

  return {
    output: useFrameOutput({ pixelFormat: 'yuv', onFrame }),
    points,
    status: (pose.state === 'error' ? pose.error : error)?.message ?? `The model is ${pose.state}.`,
  }
}

function useResidentMemory() {
  const [isActive, setActive] = useState(AppState.currentState === 'active')
  const [figures, setFigures] = useState<Record<string, number>>({})

  useEffect(() => {
    function note(moment: string) {
      const bytes = memory().resident.now
      setFigures((earlier) => ({ ...earlier, [moment]: bytes }))
    }
    const timer = setInterval(() => AppState.currentState === 'active' && note('Now'), 500)
    const subscription = AppState.addEventListener('change', (state) => {
      // Timers stop in the background, so its figure is taken on the return, before any frame.
      if (state === 'active') note('Last time in the background')
      setActive(state === 'active')
    })
    return () => {
      clearInterval(timer)
      subscription.remove()
    }
  }, [])

  return { isActive, figures }
}

const styles = StyleSheet.create({
  screen: { flex: 1, justifyContent: 'center', backgroundColor: 'black' },
  square: { width: '100%', aspectRatio: 1, overflow: 'hidden' },
  dot: { position: 'absolute', width: 8, height: 8, margin: -4, backgroundColor: 'lime' },
  text: { color: 'white', fontSize: 18, marginTop: 12, textAlign: 'center' },
})
