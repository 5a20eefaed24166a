import org.apache.spark.HashPartitioner

import Peer.{Parts, mix}

/** The twins of core.ts. */
object Core {
  def jobs(setup: Setup): Map[String, () => Long] = {
    import setup._
    Map(
      "wordcount" -> (() =>
        sc.textFile(s"$data/words.txt", Parts).flatMap(_.split(" ")).map((_, 1)).reduceByKey(_ + _, Parts)
          .map(p => p._1.length.toLong * p._2).reduce(_ + _)),
      "reduce" -> { () =>
        val keys = size(1000000)
        range(size(10000000)).map(i => (mix(i, keys), i % 100)).reduceByKey(_ + _, Parts)
          .map(p => p._2 * (p._1 % 7)).reduce(_ + _)
      },
      "group" -> { () =>
        val keys = size(400000)
        range(size(8000000)).map(i => (mix(i, keys), i.toInt)).groupByKey(Parts)
          .map(p => p._2.max.toLong).reduce(_ + _)
      },
      "sort" -> (() =>
        sc.textFile(s"$data/tera.txt", Parts).map(l => (l.substring(0, 10), l.substring(10))).sortByKey(true, Parts)
          .mapPartitions { records =>
            var previous = ""; var total = 0L
            for ((key, value) <- records) { if (key >= previous) total += value.charAt(0); previous = key }
            Iterator(total)
          }.reduce(_ + _)),
      "join" -> { () =>
        val users = size(1000000)
        range(size(4000000)).map(i => (mix(i, users), i % 100))
          .join(range(users).map(i => (i.toInt, "user" + i)), Parts)
          .map(p => p._2._1 + p._2._2.length).reduce(_ + _)
      },
      "pagerank" -> { () =>
        val pages = size(200000)
        val links = range(size(2000000)).map(i => ((i % pages).toInt, mix(i, pages)))
          .groupByKey(new HashPartitioner(Parts)).cache()
        var ranks = links.mapValues(_ => 1.0)
        for (_ <- 1 to 5)
          ranks = links.join(ranks).values
            .flatMap { case (targets, rank) => val share = rank / targets.size; targets.map((_, share)) }
            .reduceByKey(_ + _, Parts).mapValues(0.15 + 0.85 * _)
        try math.round(ranks.values.map(r => r * r).reduce(_ + _)) finally links.unpersist(true)
      },
      "kmeans" -> { () =>
        val points = range(size(1000000)).map(i => Array.tabulate(8)(d => mix(i * 8 + d, 1000).toDouble)).cache()
        var centres = points.take(10)
        for (_ <- 1 to 10) {
          val current = centres
          centres = points.map { p =>
            var best = 0; var bestDistance = Double.MaxValue; var c = 0
            while (c < current.length) {
              var distance = 0.0; var d = 0
              while (d < 8) { val x = p(d) - current(c)(d); distance += x * x; d += 1 }
              if (distance < bestDistance) { best = c; bestDistance = distance }
              c += 1
            }
            (best, (p, 1))
          }.reduceByKey((a, b) => {
            val sum = new Array[Double](8); var d = 0
            while (d < 8) { sum(d) = a._1(d) + b._1(d); d += 1 }
            (sum, a._2 + b._2)
          }, Parts).collect().sortBy(_._1).map { case (_, (sum, n)) => sum.map(_ / n) }
        }
        try math.round(centres.map(_.sum).sum) finally points.unpersist(true)
      },
      "pipeline" -> (() => range(size(100000000)).map(_ * 3).filter(_ % 2 == 0).map(_ % 1000).reduce(_ + _)),
      "small-jobs" -> (() => (1 to 100).map(j => range(1000).map(_ + j).count()).sum),
    )
  }
}
